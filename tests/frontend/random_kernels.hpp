#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "kernel/launch.hpp"

// Each random kernel is made twice, as OpenCL C and as closures that run one work-item.

namespace clpipe::test {

inline int rounds_or(int usual) {
    const char* const more = std::getenv("CLPIPE_PROPERTY_ROUNDS");
    return more == nullptr ? usual : std::atoi(more);
}

/// Each access and barrier has its number in a comment at the end of its line.
inline int number_at(const Span& span) {
    return std::atoi(span.file->text().c_str() + span.file->text().find("//", span.offset) + 2);
}

constexpr std::array<const char*, 8> variable_names{"x", "y", "l", "n", "t", "k0", "k1", "k2"};
constexpr size_t temporary = 4;
constexpr size_t first_counter = 5;

constexpr int64_t local_length = 32;

/// An access or a barrier that a work-item went through.
struct Deed {
    enum class Kind { write, read, update, barrier };

    Kind kind = Kind::write;
    int number = 0;
    bool is_local = false;
    /// For a barrier, its flags.
    int64_t index = 0;
    int64_t stored = 0;
    /// Those of the loops around it.
    std::array<int64_t, 3> passes{};
};

struct ItemState {
    std::array<int64_t, variable_names.size()> variables{};
    /// What the data that the kernel branches on holds.
    bool data = false;
    std::array<int64_t, 3> passes{};
    std::vector<Deed> deeds;

    /// The indices of those that are `access`.
    std::vector<size_t> deeds_at(const ElementAccess& access) const {
        std::vector<size_t> found;
        const int number = number_at(access.span);
        for (size_t i = 0; i < deeds.size(); ++i) {
            if (deeds[i].number == number && deeds[i].index == access.index) found.push_back(i);
        }
        return found;
    }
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
    /// Kernels that `cooperate` have barriers, and read into `v` and use the local array `s` besides writing
    /// `a`.
    KernelMaker(uint32_t seed, bool cooperate) : random_(seed), cooperate_(cooperate) {}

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

    static Statement doing(const std::string& text, const Deed& deed, const Term& index, const Term& stored) {
        return {fmt::format("{}  // {}\n", text, deed.number), [=](ItemState& s) {
                    s.deeds.push_back(
                        {deed.kind, deed.number, deed.is_local, index.run(s), stored.run(s), s.passes});
                    return Flow::onward;
                }};
    }

    static Term constant(int64_t number) {
        return {std::to_string(number), [=](ItemState&) { return number; }};
    }

    Statement access(size_t loops) {
        const Term index = term(below(3), loops);
        return doing(fmt::format("a[{}] = 1;", index.text), {Deed::Kind::write, deeds_++}, index,
                     constant(1));
    }

    /// Most indices differ between work-items, so that not every kernel has a race.
    Statement shared_access(size_t loops) {
        const auto kind = static_cast<Deed::Kind>(below(4));
        const Deed deed{kind, deeds_++, below(2) == 0};
        if (kind == Deed::Kind::barrier) {
            const Term flags = constant(1 + below(3));
            return doing(fmt::format("barrier({});", flags.text), deed, flags, flags);
        }
        const Term shift = below(2) == 0 ? constant(0) : term(below(2), loops);
        const int64_t pitch = below(4) == 0 ? 20 : 64;
        Term index{fmt::format("y * {} + x + {}", pitch, shift.text),
                   [=](ItemState& s) { return s.variables[1] * pitch + s.variables[0] + shift.run(s); }};
        if (deed.is_local) {
            index = {fmt::format("(l + {}) & {}", shift.text, local_length - 1),
                     [=](ItemState& s) { return (s.variables[2] + shift.run(s)) & (local_length - 1); }};
        }
        const Term stored = term(0, loops);
        const char* const form = kind == Deed::Kind::write  ? "{}[{}] = {};"
                                 : kind == Deed::Kind::read ? "v += {}[{}];"
                                                            : "{}[{}] += {};";
        return doing(fmt::format(fmt::runtime(form), deed.is_local ? "s" : "a", index.text, stored.text),
                     deed, index, stored);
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
                         k += down ? -step : step, ++s.passes[loops]) {
                        const Flow flow = body.run(s);
                        if (flow == Flow::returned) return flow;
                        if (flow == Flow::broke) break;
                    }
                    s.passes[loops] = 0;
                    return Flow::onward;
                }};
    }

    Statement statement(int depth, size_t loops) {
        const int kind = below(depth == 0 ? 5 : 12);
        if (kind < 3) return cooperate_ ? shared_access(loops) : access(loops);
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
    bool cooperate_;
    int deeds_ = 0;
};

}  // namespace clpipe::test
