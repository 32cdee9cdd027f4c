#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <random>
#include <set>

#include "frontend/reading.hpp"
#include "kernel/bounds.hpp"

using namespace clpipe;
using namespace clpipe::test;

// Each random kernel is made twice, as OpenCL C and as closures that run every work-item.

namespace {

constexpr std::array<const char*, 8> variable_names{"x", "y", "l", "n", "t", "k0", "k1", "k2"};
constexpr size_t temporary = 4;
constexpr size_t first_counter = 5;

struct ItemState {
    std::array<int64_t, variable_names.size()> variables{};
    /// What the data that the kernel branches on holds.
    bool data = false;
    /// The number of each access that ran, with its index.
    std::set<std::pair<int, int64_t>> accesses;
};

enum class Flow { onward, broke, continued, returned };

template <typename Result>
struct Generated {
    std::string text;
    std::function<Result(ItemState&)> run;
};
using Term = Generated<int64_t>;
using Statement = Generated<Flow>;

class KernelMaker {
public:
    explicit KernelMaker(uint32_t seed) : random_(seed) {}

    int below(int limit) { return static_cast<int>(random_() % limit); }

    Statement block(int depth, size_t loops) {
        const Statement a = statement(depth, loops);
        const Statement b = statement(depth, loops);
        return {a.text + b.text, [=](ItemState& s) {
                    const Flow flow = a.run(s);
                    return flow == Flow::onward ? b.run(s) : flow;
                }};
    }

private:
    Term term(int depth, size_t loops) {
        const int number = below(12);
        if (depth == 0 && below(3) == 0) return {std::to_string(number), [=](ItemState&) { return number; }};
        if (depth == 0) {
            const size_t at = below(static_cast<int>(first_counter + loops));
            return {variable_names[at], [=](ItemState& s) { return s.variables[at]; }};
        }
        const Term a = term(below(depth), loops);
        const Term b = term(below(depth), loops);
        const auto both = [&](const char* form, int64_t (*apply)(int64_t, int64_t)) {
            return Term{fmt::format(fmt::runtime(form), a.text, b.text),
                        [=](ItemState& s) { return apply(a.run(s), b.run(s)); }};
        };
        switch (below(9)) {
            case 0: return both("({} - {})", [](int64_t p, int64_t q) { return p - q; });
            case 1: return both("({} * 3 + {})", [](int64_t p, int64_t q) { return p * 3 + q; });
            case 2: return both("({} / 4 + {} % 5)", [](int64_t p, int64_t q) { return p / 4 + q % 5; });
            case 3:
                return both("min((long){}, (long){})", [](int64_t p, int64_t q) { return std::min(p, q); });
            case 4: return both("(uchar)({} - {})", [](int64_t p, int64_t q) { return (p - q) & 255; });
            default: return both("({} + {})", [](int64_t p, int64_t q) { return p + q; });
        }
    }

    Term condition(size_t loops) {
        const int kind = below(10);
        if (kind == 0) return {"data[0]", [](ItemState& s) { return s.data; }};
        const Term a = kind <= 2 ? condition(loops) : term(below(2), loops);
        const Term b = kind <= 2 ? term(0, loops) : term(below(2), loops);
        const auto text = [&](const char* op) { return fmt::format("({} {} {})", a.text, op, b.text); };
        switch (kind) {
            case 1: return {text("&&"), [=](ItemState& s) { return a.run(s) != 0 && b.run(s) != 0; }};
            case 2: return {text("||"), [=](ItemState& s) { return a.run(s) != 0 || b.run(s) != 0; }};
            case 3: return {text("=="), [=](ItemState& s) { return a.run(s) == b.run(s); }};
            case 4:
            case 5: return {text(">="), [=](ItemState& s) { return a.run(s) >= b.run(s); }};
            default: return {text("<"), [=](ItemState& s) { return a.run(s) < b.run(s); }};
        }
    }

    Statement access(size_t loops) {
        const Term index = term(below(3), loops);
        const int number = accesses_++;
        return {fmt::format("a[{}] = {};\n", index.text, number), [=](ItemState& s) {
                    s.accesses.emplace(number, index.run(s));
                    return Flow::onward;
                }};
    }

    Statement assignment(size_t loops) {
        const Term amount = term(0, loops);
        if (below(2) == 0 || amount.text == "t") {
            return {"t = " + amount.text + ";\n",
                    [=](ItemState& s) { return s.variables[temporary] = amount.run(s), Flow::onward; }};
        }
        return {"t += " + amount.text + ";\n",
                [=](ItemState& s) { return s.variables[temporary] += amount.run(s), Flow::onward; }};
    }

    Statement jump(size_t loops) {
        const Term test = condition(loops);
        const Flow flow = loops == 0 ? Flow::returned : static_cast<Flow>(1 + below(3));
        const char* const word = flow == Flow::returned ? "return"
                                 : flow == Flow::broke  ? "break"
                                                        : "continue";
        return {fmt::format("if ({}) {};\n", test.text, word),
                [=](ItemState& s) { return test.run(s) != 0 ? flow : Flow::onward; }};
    }

    Statement loop(int depth, size_t loops) {
        const size_t counter = first_counter + loops;
        const int step = 1 + below(3);
        const int start = below(3);
        const size_t limit = below(temporary);
        const bool down = below(3) == 0;
        const Statement body = block(depth - 1, loops + 1);
        const char* const head = down ? "for (long {0} = {2}; {0} >= {1}; {0} -= {3})"
                                      : "for (long {0} = {1}; {0} <= {2}; {0} += {3})";
        return {fmt::format(fmt::runtime(head), variable_names[counter], start, variable_names[limit], step) +
                    " {\n" + body.text + "}\n",
                [=](ItemState& s) {
                    int64_t& k = s.variables[counter];
                    for (k = down ? s.variables[limit] : start; k >= start && k <= s.variables[limit];
                         k += down ? -step : step) {
                        const Flow flow = body.run(s);
                        if (flow == Flow::returned) return flow;
                        if (flow == Flow::broke) break;
                    }
                    return Flow::onward;
                }};
    }

    Statement statement(int depth, size_t loops) {
        const int kind = below(depth == 0 ? 5 : 12);
        if (kind < 3) return access(loops);
        if (kind == 3) return assignment(loops);
        if (kind == 4) return jump(loops);
        if (kind < 8) return loop(depth, loops);
        const Term test = condition(loops);
        const Statement yes = block(depth - 1, loops);
        const Statement no = statement(0, loops);
        return {fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", test.text, yes.text, no.text),
                [=](ItemState& s) { return test.run(s) != 0 ? yes.run(s) : no.run(s); }};
    }

    std::mt19937 random_;
    int accesses_ = 0;
};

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
            for (const auto& access :
                 run(body, {at % range.global[0], at / range.global[0], 0}, false).accesses) {
                if (access.second < 0 || access.second >= length) return true;
            }
        }
        return false;
    }
};

}  // namespace

TEST_CASE("on random kernels each witness is real, and few faulty launches pass") {
    const char* const more = std::getenv("CLPIPE_PROPERTY_ROUNDS");
    const int kernels = more == nullptr ? 150 : std::atoi(more);
    KernelMaker maker(7);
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
            const int number = std::atoi(code.c_str() + code.find('=', finding.span.offset) + 1);
            REQUIRE((finding.index < 0 || finding.index >= launch.length));
            REQUIRE((finding.work_item[0] < launch.range.global[0] &&
                     finding.work_item[1] < launch.range.global[1]));
            for (const bool data : {false, true}) {
                REQUIRE(launch.run(body, finding.work_item, data)
                            .accesses.contains({number, static_cast<int64_t>(finding.index)}));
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
