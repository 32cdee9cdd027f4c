#pragma once

#include <array>
#include <functional>
#include <optional>

#include "base/arithmetic.hpp"

namespace clpipe::reflection {

/// A work-item at some point of its run: its local id, its group's id, and the passes of the outer three
/// loops.
using Position = std::array<uint64_t, 9>;
constexpr size_t first_group_axis = 3;
constexpr size_t first_pass_axis = 6;

/// A guess at how the address of one access moves with the position: in a straight line along each axis. It
/// finds who else may touch an element when that is far from any work-item that has run, as with rows that
/// overlap. A wrong guess costs only the run that tests it.
class AddressModel {
public:
    AddressModel(const Position& position, uint64_t address)
        : base_(position), address_(address), last_(position) {}

    /// Learns a slope from an access that differs from the first on one axis alone.
    void learn(const Position& position, uint64_t address);

    /// A position at most `limit` on each axis of ids, whose address lies from `lowest` to `highest`, and
    /// that `accept` takes. An axis with no known slope stays as in the first access.
    std::optional<Position> solve(Int lowest, Int highest, Position limit,
                                  const std::function<bool(const Position&)>& accept) const;

private:
    Position base_;
    uint64_t address_;
    /// The highest that was seen on each axis.
    Position last_;
    std::array<Int, 9> slopes_{};
    /// How far apart the positions were that gave each slope. Near ones are less likely to have wrapped
    /// around.
    Position distances_{};
};

}  // namespace clpipe::reflection
