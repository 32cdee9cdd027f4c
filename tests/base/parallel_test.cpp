#include "base/parallel.hpp"

#include <algorithm>

#include "support/catch.hpp"

using namespace clpipe;

TEST_CASE("every task runs once, and the lowest failure is the one reported") {
    std::vector<int> runs(1000);
    parallel_for(runs.size(), 4, [&](uint64_t task) { ++runs[task]; });
    CHECK(std::count(runs.begin(), runs.end(), 1) == 1000);

    const auto fail_from_17 = [](uint64_t task) {
        if (task >= 17) fail(error("yaml-syntax", {}, std::to_string(task)));
    };
    CHECK(test::failure_of([&] { parallel_for(1000, 4, fail_from_17); }) == "yaml-syntax: 17");
}
