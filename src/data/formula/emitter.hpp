#pragma once

#include <exception>

#include "data/formula/block_program.hpp"
#include "expr/functions.hpp"

namespace clpipe {

/// Abandons the compiling of a formula.
class Uncompilable : public std::exception {};

/// Adds instructions for operations on single numbers, with the typing rules of expressions.
class Emitter {
public:
    BlockProgram program;
    /// Zero for the elements that do not take the branch being compiled. Absent outside a branch.
    std::optional<Register> active;

    Register constant(const Value& value);
    Register integer(int64_t number) { return constant(Value::integer(number)); }
    Register index(const Shape& extents, size_t axis);

    Register unary(Operator op, Register operand);
    /// Any but `and` and `or`.
    Register binary(Operator op, Register left, Register right);
    Register call(const Function& function, std::span<const Register> arguments);
    Register cast(Scalar scalar, Register operand);
    /// 1 or 0.
    Register truth(Register operand) { return binary(Operator::not_equal, operand, integer(0)); }
    Register choose(Register test, Register yes, Register no);

    /// `position` as an index that is known to be below `extent`.
    Register checked_index(Register position, uint64_t extent);
    /// The scalar `leaf` of the elements of `array` at the checked flat indices `elements`.
    Register gather(const HostArray& array, const Member& leaf, Register elements);
    void store(Register value, const Member& leaf, uint64_t element_size);

private:
    Register fresh(Register::Kind kind);
    void emit(Instruction instruction) { program.instructions.push_back(std::move(instruction)); }

    /// Both branches run for all elements, so an operand that could fail is replaced where inactive.
    Register guarded(Register operand, int64_t harmless);
    Register as_integer(Register operand);
    Register as_real(Register operand);
    /// Fails for an integer that a double cannot hold.
    Register as_exact_real(Register operand);
    Register compare(Operator op, Register left, Register right);
    Register on_integers(Operator op, Register left, Register right);
    Register on_reals(Operator op, Register left, Register right);
    Register map_real(double (*function)(double), Register operand);
    Register extreme(Operator keeps_first, Register first, Register second);
};

}  // namespace clpipe
