#pragma once

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "expr/evaluator.hpp"
#include "expr/formula/snapshot.hpp"
#include "expr/functions.hpp"
#include "types/columns.hpp"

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
    /// How often it changes: never, with each block, or with each pass of a loop that is this much deeper.
    uint32_t level = block_level;
    /// Set on numbers that were cast or loaded.
    std::optional<Scalar> scalar;
    /// Holds the flat index of each element, so that `x[i]` needs no search through it.
    bool is_flat_index = false;
    /// The same for all elements, as the index of `for k in range(n)` is. Only its first number is computed,
    /// unless an instruction needs them all or the machine is an inner one.
    bool is_uniform = false;

    static constexpr uint32_t constant_level = 0;
    static constexpr uint32_t block_level = 1;
    bool is_integer() const { return kind == Kind::integer; }
    bool is_real() const { return kind == Kind::real; }
};

/// The registers of one thread, and the block that it is working on.
class Machine {
public:
    explicit Machine(size_t registers) : integers_(registers), reals_(registers) {}

    Range block;
    /// Where the results go: the elements of a formula, or the terms of a reduction.
    std::byte* out = nullptr;
    Summary summary;
    /// For how many elements the constants have been set.
    size_t prepared = 0;
    bool is_inner = false;

    std::span<int64_t> integers(Register at) { return column(integers_[at.number]); }
    std::span<double> reals(Register at) { return column(reals_[at.number]); }
    template <typename Number>
    std::span<Number> numbers(Register at) {
        if constexpr (std::is_integral_v<Number>) {
            return integers(at);
        } else {
            return reals(at);
        }
    }
    /// For the terms of one element.
    Machine& inner();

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
    std::unique_ptr<Machine> inner_;
};

/// False when it cannot promise what `evaluate` gives for every element of the block.
using Instruction = std::function<bool(Machine&)>;

bool run_all(const std::vector<Instruction>& instructions, Machine& machine);

/// A formula that works on a block of elements with each instruction.
struct BlockProgram {
    size_t registers = 0;
    /// About how many terms of loops one element takes.
    uint64_t terms = 1;
    std::vector<Instruction> constants;
    std::vector<Instruction> instructions;

    bool run(Machine& machine, Range block) const;
};

/// How many elements are worth a task of their own. Without a program, they are evaluated one by one.
uint64_t task_length(const std::optional<BlockProgram>& program);

/// The most indices in the range of a `for` part.
constexpr uint64_t max_loop_terms = 1'000'000'000'000;

/// Negative if the sum overflows.
inline int64_t wrapping_add(int64_t a, int64_t b, int64_t& sum) {
    sum = static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
    return (a ^ sum) & (b ^ sum);
}

/// Abandons the compiling of a formula.
class Uncompilable : public std::exception {};

/// Adds instructions for operations on single numbers, with the typing rules of expressions.
/// Each goes in the outermost loop that has all its inputs.
class Emitter {
public:
    /// A `for` part. `first`, `step` and `count` may differ between the elements.
    struct Loop {
        Register first, step, count, index;
        /// Zero for the elements that have had all their passes. Absent when all have the same number.
        std::optional<Register> live;
        std::optional<Register> active_outside;
        std::vector<Instruction> body;
        /// What the body reads from outside the loop.
        std::vector<Register> inputs;
        uint64_t terms = 1;

        void capture(std::span<const Register> used);
    };
    /// Takes in the terms in `from`. They are one for each element of `to`, or else all for one `element`.
    using Feed = std::function<bool(Machine& from, Machine& to, std::optional<size_t> element)>;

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
    Register same_bits(Scalar scalar, Register operand);
    Register as_integer(Register operand);
    /// 1 or 0.
    Register truth(Register operand) { return binary(Operator::not_equal, operand, integer(0)); }
    Register choose(Register test, Register yes, Register no);

    /// Leaves the block to `evaluate` if the integer `test` is 0 for an active element.
    void require(Register test);
    void refuse_nan(Register operand);

    /// `position` as an index that is known to be below `extent`.
    Register checked_index(Register position, uint64_t extent);
    /// The scalar `leaf` of the elements of `array` at the checked flat indices `elements`.
    Register gather(const HostArray& array, const Member& leaf, Register elements);
    void store(Register value, const Member& leaf, uint64_t element_size);

    // These are in loops.cpp.

    /// Gives the index. `count` is not negative.
    Register begin_loop(Register first, Register step, Register count, std::optional<uint64_t> known_count);
    /// Ends the innermost `loops`, and gives for each element the reduction of its active `terms`.
    Register reduce(Reduction wanted, std::vector<Register> terms, size_t loops);
    /// The same, but the terms of all elements go to `Machine::summary`.
    void summarize(std::vector<Register> terms, size_t loops);

private:
    Register fresh(Register::Kind kind, uint32_t level = Register::block_level);
    static uint32_t level_of(const std::vector<Register>& inputs);
    static bool are_uniform(const std::vector<Register>& inputs);
    std::vector<Instruction>& instructions_at(uint32_t level);
    /// Has a uniform register filled with its first number.
    void spread(Register operand);
    /// For an instruction that works on each element by itself.
    void emit(const std::vector<Register>& inputs, Instruction instruction);
    void emit_for_block(const std::vector<Register>& inputs, Instruction instruction);
    /// Emits `work(machine, out)`, and gives `out`.
    template <typename Work>
    Register compute(Register::Kind kind, const std::vector<Register>& inputs, const Work& work) {
        Register out = fresh(kind, level_of(inputs));
        out.is_uniform = are_uniform(inputs);
        emit(inputs, [=](Machine& m) { return work(m, out); });
        return out;
    }

    /// Turns `inputs` from those of `feed` into those of the result.
    Instruction end_loops(size_t count, Feed feed, std::vector<Register>& inputs);
    /// Emits the loops, with the registers in `state` zeroed before them.
    void accumulate(size_t loops, const Feed& feed, std::vector<Register> inputs, std::span<Register> state);
    /// Makes them all integers or all doubles.
    Register::Kind unify(std::vector<Register>& terms);

    /// Both branches run for all elements, so an operand that could fail is replaced where inactive.
    Register guarded(Register operand, int64_t harmless);
    Register as_real(Register operand);
    /// Fails for an integer that a double cannot hold.
    Register as_exact_real(Register operand);
    Register compare(Operator op, Register left, Register right);
    Register on_integers(Operator op, Register left, Register right);
    Register on_reals(Operator op, Register left, Register right);
    Register through_bytes(Scalar stored, Scalar loaded, Register operand);
    Register map_real(double (*function)(double), Register operand);
    Register extreme(Operator keeps_first, Register first, Register second);

    /// Those that are open, outermost first.
    std::vector<Loop> loops_;
    /// The numbers of the registers that `spread` has seen to.
    std::set<uint32_t> spread_;
};

/// A program that writes the scalars that `body` gives to elements of `type`, and no other bytes.
/// Nothing if `body` has a part that only `evaluate` knows. `extents` are those of the indices.
std::optional<BlockProgram> compile_formula(const Expr& body, const Shape& extents, const Type& type,
                                            Snapshot& frame);
/// A program that adds the terms of `loop` to a summary. Its elements are the positions in `indices`.
std::optional<BlockProgram> compile_terms(const ExprNode& loop, const Progression& indices, Reduction wanted,
                                          bool is_condition, Snapshot& frame);

}  // namespace clpipe
