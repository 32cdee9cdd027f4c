#pragma once

#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "tune/model.hpp"
#include "tune/space.hpp"

namespace clpipe {

enum class Strategy { model, random, exhaustive };

/// Picks the configurations to try, each once. Several may be under way at a time. The same seed and the same
/// results in the same order give the same picks.
class Searcher {
public:
    /// It refers to `space`.
    Searcher(const Space& space, Strategy strategy, uint64_t seed);

    /// Nothing once all have been picked.
    std::optional<uint64_t> next();
    /// Also for one that it has not picked. A failure has no time.
    void learn(uint64_t number, std::optional<double> seconds);

private:
    std::optional<uint64_t> next_in_order();
    /// Some from all over the space, and those that differ in one value from one of the best.
    std::vector<uint64_t> candidates();

    const Space& space_;
    Strategy strategy_;
    /// Shuffled, unless the search is exhaustive. All before `cursor_` are taken.
    std::vector<uint64_t> order_;
    size_t cursor_ = 0;
    /// Where in `order_` the next candidates start.
    size_t window_ = 0;
    std::unordered_set<uint64_t> taken_;
    std::set<uint64_t> under_way_;
    TimeModel model_;
};

}  // namespace clpipe
