#include "library/jobs.hpp"

#include "device/profile_file.hpp"
#include "support/catch.hpp"

namespace clpipe::test {
namespace {

constexpr const char* filling = R"(
params: {n: 64, count: 64, value: 1, tile: 1, divisor: 1}
constraints: value != 13
kernels:
  - defines: {TILE: tile}
    code: |
      kernel void set(global float* a, int count, float value) {
        if (get_global_id(0) < count) a[get_global_id(0)] = value;
      }
      kernel void share(global float* a, int divisor) { a[0] = 8 / (divisor - 7); }
buffers: {a: {type: float, shape: n}}
steps: [{run: set, args: [a, count, value], global: 64}, {run: share, args: [a, divisor], global: 1}]
)";

class Counted {
public:
    Counted() { loaded_.document = parse_document("p.yaml", filling, loaded_.diagnostics); }

    /// How many of the values from `first` to `last` need a job to be made.
    int misses(const std::string& name, int first, int last) {
        int count = 0;
        for (int value = first; value <= last; ++value) {
            const std::vector<Given> arguments{{name, Value::integer(value)}};
            if (jobs_.find(arguments)) continue;
            ++count;
            const auto prepare = [&](const std::vector<Bound>& bound) {
                return check_offline(loaded_, {}, {device_}, bound);
            };
            latest = jobs_.make(arguments, prepare, *loaded_.document)->job.diagnostics;
        }
        return count;
    }

    Diagnostics latest;

private:
    Loaded loaded_;
    DeviceProfile device_ = load_profiles("nvidia-h100", "").front();
    Jobs jobs_;
};

TEST_CASE("a number that no check depends on needs no new job") {
    Counted jobs;
    CHECK(jobs.misses("value", 1, 12) == 2);
    CHECK(jobs.misses("value", 13, 13) == 1);
    CHECK(jobs.latest.first_error()->code.name() == "constraint");
    CHECK(jobs.misses("divisor", 1, 7) == 7);
    CHECK(jobs.latest.all().at(0).code.name() == "zero-divisor");
}

TEST_CASE("any other number has a job for each value, and those are kept") {
    for (const char* name : {"n", "count", "tile"}) {
        Counted jobs;
        CHECK(jobs.misses(name, 64, 68) == 5);
        CHECK(jobs.misses(name, 64, 68) == 0);
    }
}

}  // namespace
}  // namespace clpipe::test
