#include "check/range_set.hpp"

#include <random>
#include <vector>

#include "support/catch.hpp"

using namespace clpipe;

TEST_CASE("a range set agrees with a set of flags") {
    constexpr int size = 60;
    std::mt19937 random(7);
    const auto any_range = [&] {
        const uint64_t begin = random() % (size - 8);
        return Range{begin, begin + 1 + random() % 8};
    };
    for (int round = 0; round < 200; ++round) {
        RangeSet set;
        std::vector<int> flags(size);
        const auto find = [&](uint64_t from, uint64_t to, int flag) {
            while (from < to && flags[from] != flag) ++from;
            return from;
        };
        for (int step = 0; step < 12; ++step) {
            const Range added = any_range();
            set.add(added);
            for (uint64_t i = added.begin; i < added.end; ++i) flags[i] = 1;

            const Range asked = any_range();
            const uint64_t gap = find(asked.begin, asked.end, 0);
            REQUIRE(set.overlaps(asked) == (find(asked.begin, asked.end, 1) < asked.end));
            REQUIRE((set.first_gap(asked).value_or(Range{asked.end, asked.end}) ==
                     Range{gap, find(gap, asked.end, 1)}));
        }
    }
}
