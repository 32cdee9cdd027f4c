#include "kernel/collision.hpp"

#include <algorithm>
#include <vector>

namespace clpipe::reflection {
namespace {

Int magnitude(Int number) {
    return number < 0 ? -number : number;
}

/// Picks a value on each axis, the steepest first, among those from which the rest can still reach the
/// target.
struct PositionSearch {
    struct Axis {
        size_t at = 0;
        Int slope = 0;
        uint64_t last = 0;
        /// The most that the later axes can add.
        Int reach_of_rest = 0;
    };

    std::vector<Axis> axes;
    const std::function<bool(const Position&)>& accept;
    Position position{};
    unsigned steps_left = 100;

    /// The axes from `next` on must add between `lowest` and `highest`. Each counts from the end at which it
    /// adds least.
    bool find(size_t next, Int lowest, Int highest) {
        if (highest < 0) return false;
        if (next == axes.size()) return lowest <= 0 && accept(position);
        const Axis& axis = axes[next];
        const Int step = magnitude(axis.slope);
        const Int from = std::max<Int>((lowest - axis.reach_of_rest + step - 1) / step, 0);
        const Int to = std::min<Int>(highest / step, axis.last);
        for (Int count = from; count <= std::min(to, from + 2) && steps_left > 0; ++count) {
            --steps_left;
            position[axis.at] = static_cast<uint64_t>(axis.slope > 0 ? count : axis.last - count);
            if (find(next + 1, lowest - count * step, highest - count * step)) return true;
        }
        return false;
    }
};

}  // namespace

void AddressModel::learn(const Position& position, uint64_t address) {
    size_t differing = 0;
    size_t axis = 0;
    for (size_t i = 0; i < position.size(); ++i) {
        last_[i] = std::max(last_[i], position[i]);
        if (position[i] == base_[i]) continue;
        ++differing;
        axis = i;
    }
    if (differing != 1) return;
    const Int run = Int{position[axis]} - base_[axis];
    if (distances_[axis] != 0 && magnitude(run) >= distances_[axis]) return;
    distances_[axis] = static_cast<uint64_t>(magnitude(run));
    slopes_[axis] = (Int{address} - address_) / run;
}

std::optional<Position> AddressModel::solve(Int lowest, Int highest, Position limit,
                                            const std::function<bool(const Position&)>& accept) const {
    // Keeps the products far from overflowing.
    constexpr uint64_t most_per_axis = uint64_t{1} << 48;
    std::copy(last_.begin() + first_pass_axis, last_.end(), limit.begin() + first_pass_axis);
    PositionSearch search{{}, accept, base_};
    Int least = address_;
    for (size_t i = 0; i < base_.size(); ++i) {
        if (slopes_[i] == 0 || limit[i] == 0 || limit[i] > most_per_axis) continue;
        search.axes.push_back({i, slopes_[i], limit[i]});
        least += slopes_[i] * (Int{slopes_[i] > 0 ? 0 : limit[i]} - base_[i]);
    }
    std::ranges::sort(search.axes, std::greater(),
                      [](const PositionSearch::Axis& axis) { return magnitude(axis.slope); });
    for (size_t i = search.axes.size(); i-- > 1;) {
        const PositionSearch::Axis& axis = search.axes[i];
        search.axes[i - 1].reach_of_rest = axis.reach_of_rest + magnitude(axis.slope) * axis.last;
    }
    return search.find(0, lowest - least, highest - least) ? std::optional(search.position) : std::nullopt;
}

}  // namespace clpipe::reflection
