#include "tune/search.hpp"

#include <algorithm>
#include <random>

namespace clpipe {

Searcher::Searcher(const Space& space, Strategy strategy, uint64_t seed)
    : space_(space), strategy_(strategy), order_(space.allowed), model_(space.axes) {
    if (strategy == Strategy::exhaustive) return;
    // Unlike `std::shuffle`, this is the same with every standard library.
    std::mt19937_64 random(seed);
    for (size_t count = order_.size(); count > 1; --count)
        std::swap(order_[count - 1], order_[random() % count]);
    // So the winner is never slower than the defaults.
    if (strategy == Strategy::model && space.defaults)
        std::iter_swap(order_.begin(), std::ranges::find(order_, *space.defaults));
}

std::optional<uint64_t> Searcher::next_in_order() {
    while (cursor_ < order_.size() && taken_.contains(order_[cursor_])) ++cursor_;
    return cursor_ < order_.size() ? std::optional(order_[cursor_]) : std::nullopt;
}

std::vector<uint64_t> Searcher::candidates() {
    constexpr size_t from_all_over = 1000;
    constexpr size_t leaders = 5;
    std::vector<uint64_t> found{order_[cursor_]};
    const auto offer = [&](uint64_t number) {
        if (!taken_.contains(number)) found.push_back(number);
    };
    for (size_t i = 0; i < std::min(from_all_over, order_.size()); ++i)
        offer(order_[window_++ % order_.size()]);
    const Shape extents = extents_of(space_.axes);
    for (const uint64_t leader : model_.best(leaders)) {
        uint64_t stride = 1;
        for (size_t axis = extents.size(); axis-- > 0; stride *= extents[axis]) {
            const uint64_t index = leader / stride % extents[axis];
            // On a long axis, every value nearby and ever fewer further off.
            for (uint64_t step = 1; step < extents[axis]; step += 1 + step / 4) {
                if (step <= index && space_.allows(leader - step * stride)) offer(leader - step * stride);
                if (index + step < extents[axis] && space_.allows(leader + step * stride))
                    offer(leader + step * stride);
            }
        }
    }
    return found;
}

std::optional<uint64_t> Searcher::next() {
    std::optional<uint64_t> number = next_in_order();
    if (!number) return number;
    if (strategy_ == Strategy::model && model_.is_ready())
        number = model_.most_promising(candidates(), {under_way_.begin(), under_way_.end()});
    taken_.insert(*number);
    under_way_.insert(*number);
    return number;
}

void Searcher::learn(uint64_t number, std::optional<double> seconds) {
    taken_.insert(number);
    under_way_.erase(number);
    if (strategy_ == Strategy::model) model_.add(number, seconds);
}

}  // namespace clpipe
