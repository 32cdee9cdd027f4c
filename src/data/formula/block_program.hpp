#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "data/formula/snapshot.hpp"
#include "formats/convert/elements.hpp"

namespace clpipe {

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

/// A program that writes the scalars that `body` gives to elements of `type`, and no other bytes.
/// Nothing if `body` has a part that only `evaluate` knows. `extents` are those of the indices.
std::optional<BlockProgram> compile_formula(const Expr& body, const Shape& extents, const Type& type,
                                            Snapshot& frame);

}  // namespace clpipe
