#include <fmt/core.h>

#include "frontend/random_kernels.hpp"
#include "frontend/reading.hpp"
#include "kernel/bounds.hpp"

using namespace clpipe;
using namespace clpipe::test;

namespace {

struct RandomLaunch {
    NDRange range;
    int64_t n = 0;
    int64_t length = 0;

    ItemState run(const Statement& body, const Size3& item, bool data) const {
        const auto x = static_cast<int64_t>(item[0]);
        ItemState state{{x, static_cast<int64_t>(item[1]), x % static_cast<int64_t>((*range.local)[0]), n},
                        data};
        body.run(state);
        return state;
    }

    bool goes_outside(const Statement& body) const {
        for (uint64_t at = 0; at < volume(range.global); ++at) {
            for (const Deed& access :
                 run(body, {at % range.global[0], at / range.global[0], 0}, false).deeds) {
                if (access.index < 0 || access.index >= length) return true;
            }
        }
        return false;
    }
};

}  // namespace

TEST_CASE("on random kernels each witness is real, and few faulty launches pass") {
    const int kernels = rounds_or(150);
    KernelMaker maker(7, false);
    std::vector<Statement> bodies;
    std::string code;
    for (int i = 0; i < kernels; ++i) {
        bodies.push_back(maker.block(2, 0));
        code += fmt::format(
            "kernel void k{}(global int* a, global int* data, long n) {{\n"
            "long x = get_global_id(0), y = get_global_id(1), l = get_local_id(0), t = 0;\n{}}}\n",
            i, bodies.back().text);
    }
    const ProgramInfo program = read_code(code);
    REQUIRE(program.kernels.size() == bodies.size());

    int faulty = 0;
    int missed = 0;
    for (size_t i = 0; i < bodies.size() * 3; ++i) {
        const Statement& body = bodies[i / 3];
        const RandomLaunch launch{{2, {8U + 8U * maker.below(6), 1U + maker.below(3), 1}, Size3{8, 1, 1}},
                                  maker.below(48),
                                  20 + maker.below(150)};
        const std::vector<ArgumentFacts> arguments{
            {launch.length * 4}, {4}, {{}, std::as_bytes(std::span(&launch.n, 1))}};
        const auto findings = find_out_of_bounds(program.kernels[i / 3], launch.range, arguments);
        INFO(body.text << "n = " << launch.n << ", length " << launch.length << ", range "
                       << to_string(launch.range.global, 2));
        for (const OutOfBounds& finding : findings) {
            REQUIRE((finding.index < 0 || finding.index >= launch.length));
            REQUIRE((finding.work_item[0] < launch.range.global[0] &&
                     finding.work_item[1] < launch.range.global[1]));
            for (const bool data : {false, true}) {
                REQUIRE(!launch.run(body, finding.work_item, data).deeds_at(finding).empty());
            }
        }
        if (contains(body.text, "data") || (findings.empty() && !launch.goes_outside(body))) continue;
        ++faulty;
        missed += findings.empty() ? 1 : 0;
    }
    INFO(missed << " of " << faulty);
    CHECK(faulty > kernels / 3);
    CHECK(missed * 20 <= faulty);
}
