#pragma once

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "data/formula/snapshot.hpp"
#include "expr/functions.hpp"
#include "formats/convert/elements.hpp"

namespace clpipe {

// A formula is compiled to instructions that each work on a whole block of elements. `compile_formula` takes
// vectors and structs apart, and an `Emitter` adds the instructions for their scalars. Where an instruction
// cannot promise the exact result, the block is done again by `evaluate`, which also words any error.

/// A column of numbers, one for each element of a block.
struct Register {
    /// A `mixed` one holds doubles, some of which stand for integers, as `max(x[i], 0)` gives.
    enum class Kind { integer, real, mixed };
    Kind kind = Kind::integer;
    uint32_t number = 0;
    bool is_constant = false;
    /// Holds the flat index of each element, so that `x[i]` needs no search through it.
    bool is_flat_index = false;
};

/// The registers of one thread, and the block that it is working on.
class Machine {
public:
    explicit Machine(size_t registers) : integers_(registers), reals_(registers) {}

    Range block;
    std::byte* out = nullptr;

    std::span<int64_t> integers(Register at) { return column(integers_[at.number]); }
    std::span<double> reals(Register at) { return column(reals_[at.number]); }

private:
    /// Aligned, because a vector load that straddles two cache lines costs double.
    template <typename Number>
    struct alignas(64) Block {
        std::array<Number, block_length> numbers;
    };

    template <typename Number>
    std::span<Number> column(std::unique_ptr<Block<Number>>& held) {
        if (!held) held = std::make_unique_for_overwrite<Block<Number>>();
        return {held->numbers.data(), block.size()};
    }

    std::vector<std::unique_ptr<Block<int64_t>>> integers_;
    std::vector<std::unique_ptr<Block<double>>> reals_;
};

/// False when it cannot promise what `evaluate` gives for every element of the block.
using Instruction = std::function<bool(Machine&)>;

/// A formula that works on a block of elements with each instruction.
struct BlockProgram {
    size_t registers = 0;
    /// Run once, on a block of the greatest length.
    std::vector<Instruction> constants;
    std::vector<Instruction> instructions;
};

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

/// A program that writes the scalars that `body` gives to elements of `type`, and no other bytes.
/// Nothing if `body` has a part that only `evaluate` knows. `extents` are those of the indices.
std::optional<BlockProgram> compile_formula(const Expr& body, const Shape& extents, const Type& type,
                                            Snapshot& frame);

}  // namespace clpipe
