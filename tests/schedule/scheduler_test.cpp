#include "schedule/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <random>
#include <utility>

#include "pipeline/walk.hpp"
#include "support/resolved.hpp"

using namespace clpipe;

namespace {

struct Placed {
    std::string label;
    std::vector<Touch> touches;
    Placement placement;
};

class Placer final : public Visitor {
public:
    Placer(const Pipeline& pipeline, SchedulerOptions options) : scheduler(pipeline, options) {
        walk(pipeline, *this);
    }

    void issue(const Command& command, WalkState& /*state*/) override {
        const Placement& placement = scheduler.place(command);
        if (placement.ticket.serial != 0) placed.push_back({command.step->label, command.touches, placement});
    }
    std::optional<HostArray> read(const Command& command, WalkState& state) override {
        issue(command, state);
        return std::nullopt;
    }
    void failed(const Diagnostic& diagnostic, const Step& /*step*/, WalkState& /*state*/) override {
        FAIL(diagnostic.message);
    }

    Scheduler scheduler;
    std::vector<Placed> placed;
};

const std::string three_buffers = "buffers: {a: {type: int, shape: [8, 8]}, b: {like: a}, c: {like: a}}\n";

const std::string kernels = R"(kernels:
  - code: |
      kernel void put(global int* p) { p[0] = 1; }
      kernel void get(global const int* p, local int* q) { q[0] = p[0]; }
)";

/// A line for each command: its queue, its wait list, and its edges and races with their reasons.
std::string schedule_of(const std::string& yaml) {
    const test::Resolved resolved(three_buffers + yaml);
    REQUIRE(test::summary(resolved.diagnostics).empty());
    const Placer placer(resolved.pipeline(), {.explain = true});
    const auto label = [&](const Ticket& ticket) { return placer.placed[ticket.serial - 1].label; };
    std::string text = "\n";
    for (const auto& [name, touches, placement] : placer.placed) {
        text += fmt::format("{} q{}", name, placement.ticket.queue);
        for (const Ticket& wait : placement.waits) text += " waits " + label(wait);
        for (const Edge& edge : placement.edges)
            text += fmt::format("; {}: {}", label(edge.from), describe(edge, resolved.pipeline()));
        for (const Edge& race : placement.races) text += "; races " + label(race.from);
        text += "\n";
    }
    return text;
}

constexpr size_t most_commands = 128;
using Ancestors = std::vector<std::bitset<most_commands>>;

/// What each command follows on the device, going by queues and wait lists alone.
Ancestors device_order(const std::vector<Placed>& placed) {
    Ancestors follows(placed.size());
    std::array<uint64_t, max_queues> tails{};
    for (size_t i = 0; i < placed.size(); ++i) {
        const Placement& placement = placed[i].placement;
        std::vector<uint64_t> direct{std::exchange(tails[placement.ticket.queue], i + 1)};
        for (const Ticket& wait : placement.waits) direct.push_back(wait.serial);
        for (const uint64_t serial : direct) {
            if (serial != 0) (follows[i] |= follows[serial - 1]).set(serial - 1);
        }
    }
    return follows;
}

bool conflict(const Placed& first, const Placed& second) {
    for (const Touch& a : first.touches) {
        for (const Touch& b : second.touches) {
            if (a.resource == b.resource && a.bytes.overlaps(b.bytes) && (a.writes || b.writes)) return true;
        }
    }
    return false;
}

bool all_conflicts_ordered(const std::vector<Placed>& placed, const Ancestors& follows) {
    for (size_t later = 0; later < placed.size(); ++later) {
        for (size_t earlier = 0; earlier < later; ++earlier) {
            if (conflict(placed[earlier], placed[later]) && !follows[later][earlier]) return false;
        }
    }
    return true;
}

/// Whether the device runs the last of `steps` after the one before, and with no error in either order.
bool is_ordered(const std::string& declarations, const std::string& steps,
                const std::string& buffers = three_buffers) {
    std::vector<bool> answers;
    for (const char* order : {"order: inferred\n", "order: explicit\n"}) {
        const test::Resolved resolved(
            (buffers + declarations).append(order).append("steps: [" + steps + "]"));
        REQUIRE(test::summary(resolved.diagnostics).empty());
        const Placer placer(resolved.pipeline(), {});
        CHECK(placer.placed.back().placement.races.empty());
        answers.push_back(device_order(placer.placed).back()[placer.placed.size() - 2]);
    }
    CHECK(answers[0] == answers[1]);
    return answers[0];
}

/// The edges of all commands, which is what their placing costs.
size_t edge_count(const std::string& yaml, SchedulerOptions options = {}) {
    const test::Resolved resolved(yaml);
    REQUIRE(test::summary(resolved.diagnostics).empty());
    const Placer placer(resolved.pipeline(), options);
    size_t count = 0;
    for (const Placed& each : placer.placed) {
        count += each.placement.edges.size();
        REQUIRE(each.placement.races.empty());
    }
    return count;
}

std::string random_transfer(std::mt19937& random) {
    const unsigned rows = 1 + random() % 4;
    const unsigned columns = 1 + random() % 8;
    const auto box = [&] {
        const char name = "abc"[random() % 3];
        const unsigned top = random() % (9 - rows);
        const unsigned left = random() % (9 - columns);
        return fmt::format("'{}[{}:{}, {}:{}]'", name, top, top + rows, left, left + columns);
    };
    const std::string first = box();
    return random() % 3 == 0 ? "fill: " + first + ", with: 1" : "copy: " + first + ", to: " + box();
}

}  // namespace

TEST_CASE("independent steps spread over queues, and a join waits for the other queue") {
    CHECK(schedule_of(kernels + R"(steps:
  - {id: left, run: put, args: ["a[0:32]"], global: 1}
  - {id: right, run: put, args: ["a[32:64]"], global: 1}
  - {id: join, copy: a, to: b}
  - {id: reuse, run: put, args: ["a[0:4]"], global: 1}
  - {id: extra, fill: c, with: 0, after: left}
)") == R"(
left q0
right q1
join q1 waits left; left: reads 'a[0:32]' after it is written; right: reads 'a[32:64]' after it is written
reuse q1; left: writes 'a[0:4]' after it is written; join: writes 'a[0:4]' after it is read
extra q0; left: lists it in `after`
)");
}

TEST_CASE("separate parts of a buffer are ordered only between a kernel and a transfer, unless both read") {
    const auto ordered = [](const std::string& first, const std::string& second) {
        const auto step = [](const std::string& form, const char* slice) {
            return "{" + fmt::format(fmt::runtime(form), slice) + "}";
        };
        return is_ordered(kernels, step(first, "'a[0:32]'") + ", " + step(second, "'a[32:64]'"));
    };
    const std::string put = "run: put, args: [{}], global: 1";
    const std::string get = "run: get, args: [{}, local(1)], global: 1";
    const std::string fill = "fill: {}, with: i -> i";
    const std::string copy = "copy: {}, to: 'b[0:32]'";
    const std::string save = "save: {}, to: a.npy";
    for (const std::string& kernel : {put, get}) {
        CHECK(ordered(fill, kernel));
        CHECK(ordered(kernel, fill));
    }
    for (const std::string& transfer : {fill, copy, save}) {
        INFO(transfer);
        CHECK_FALSE(ordered(fill, transfer));
        CHECK_FALSE(ordered(transfer, fill));
    }
    for (const std::string& reader : {copy, save}) {
        CHECK(ordered(put, reader));
        CHECK(ordered(reader, put));
        CHECK_FALSE(ordered(get, reader));
    }
    CHECK_FALSE(ordered(put, put));
    CHECK_FALSE(ordered(put, get));
    CHECK_FALSE(ordered(copy, save));
}

TEST_CASE("a part large enough to be mapped overlaps no other use of its buffer, unless both read") {
    const auto ordered = [](const std::string& steps) {
        return is_ordered("", steps, "buffers: {a: {type: char, shape: 1 << 22}, b: {like: a}}\n");
    };
    const std::string small = "{fill: 'a[(1 << 22) - 4:]', with: 1}, ";
    const std::string large = "{save: 'a[0:1 << 20]', to: a.npy}, ";
    CHECK(ordered(small + large));
    CHECK(ordered(large + small));
    CHECK(ordered("{fill: 'a[1 << 20:]', with: i -> 1}, " + large));
    CHECK_FALSE(ordered("{print: 'a[1 << 20:]'}, " + large));
    CHECK_FALSE(ordered(small + "{save: 'a[1:1 << 20]', to: a.npy}"));
    CHECK_FALSE(ordered(small + "{copy: 'a[0:1 << 20]', to: 'b[0:1 << 20]'}"));
}

TEST_CASE("a race that a merged history may hide is owned up to") {
    const auto last_of = [](size_t writers) {
        std::string steps;
        std::string ids;
        for (size_t i = 0; i < writers; ++i) {
            steps += fmt::format("{{id: w{0}, fill: 'a[{0}:{0} + 1]', with: 1}}, ", i);
            if (i > 0) ids += fmt::format("w{}, ", i);
        }
        steps += "{id: most, if: false, print: 1, after: [w0, " + ids + "]}, ";
        for (size_t i = 0; i < writers; ++i) steps += "{copy: a, to: b, queue: q, after: most}, ";
        const test::Resolved resolved(
            "buffers: {a: {type: int, shape: 2000}, b: {like: a}, c: {like: a}}\norder: explicit\nsteps: [" +
            steps + "{copy: a, to: c, after: [" + ids + "]}]");
        REQUIRE(test::summary(resolved.diagnostics).empty());
        return Placer(resolved.pipeline(), {}).placed.back().placement;
    };
    const Placement exact = last_of(20);
    CHECK((exact.races.size() == 1 && !exact.may_race));
    const Placement merged = last_of(1000);
    CHECK((merged.races.empty() && merged.may_race == ResourceId(0)));
}

TEST_CASE("a race that is allowed is still waited for") {
    CHECK(test::contains(schedule_of(kernels + R"(order: explicit
steps:
  - {id: first, run: put, args: ["a[0:48]"], global: 1}
  - {id: second, run: put, args: ["a[32:64]"], global: 1}
)"),
                         "second q0; first: writes 'a[32:48]' after it is written; races first\n"));
}

TEST_CASE("printing and the variables of a program give edges") {
    const std::string programs = R"(x-code: &code |
  global int shared;
  kernel void put() { shared = 1; }
  kernel void get(local int* p) { *p = shared; }
  kernel void say() { printf("hello"); }
kernels: [{name: p, std: CL2.0, code: *code}, {name: q, std: CL2.0, code: *code}]
)";
    const auto run = [](const std::string& kernel) {
        return "{run: " + kernel + (kernel.ends_with("get") ? ", args: [local(1)]" : "") + ", global: 1}, ";
    };
    CHECK(is_ordered(programs, run("p.put") + run("p.get")));
    CHECK(is_ordered(programs, run("p.get") + run("p.put")));
    CHECK(is_ordered(programs, run("p.put") + run("p.put")));
    CHECK_FALSE(is_ordered(programs, run("p.get") + run("p.get")));
    CHECK_FALSE(is_ordered(programs, run("p.put") + run("q.get")));
    CHECK_FALSE(is_ordered(programs, run("p.put") + run("p.say")));
    CHECK(is_ordered(programs, run("p.say") + run("q.say")));
    CHECK(is_ordered(programs, run("p.say") + "{print: some text}"));
    CHECK(is_ordered(programs, run("p.say") + "{print: a}"));
    CHECK(is_ordered(programs, run("p.say") + "{print: some text}, " + run("p.say")));
}

TEST_CASE("edges grow with the commands, not with their square") {
    constexpr size_t n = 4000;
    // The credit that a history starts with, twice over, and a fixed share for each command.
    constexpr size_t most = (2 << 20) + 200 * n;
    const std::string buffers = "buffers: {a: {type: int, shape: 8000, init: 0}, b: {like: a}}\n";
    const std::string slices_then_whole =
        "steps: [{for: t in range(4000), do: [{fill: 'a[2 * t:2 * t + 1]', with: t}, {copy: a, to: b}]}]";
    const std::string readers_then_writers =
        "steps: [{for: t in range(4000), do: {copy: a, to: b}}, "
        "{for: t in range(4000), do: {fill: 'a[t:t + 1]', with: t}}]";
    for (const bool explain : {false, true}) {
        CHECK(edge_count(buffers + slices_then_whole, {.explain = explain}) < most);
        CHECK(edge_count(buffers + readers_then_writers, {.explain = explain}) < most);
    }
    std::string writers;
    std::string readers;
    for (size_t i = 0; i < n; ++i) {
        writers += fmt::format("{{fill: 'a[{0}:{0} + 1]', with: 1}}, ", i);
        readers += fmt::format("{{copy: 'a[{0}:{0} + 1]', to: 'b[{0}:{0} + 1]', after: all}}, ", i);
    }
    CHECK(edge_count(buffers + "order: explicit\nsteps: [{id: all, do: [" + writers + "]}, " + readers +
                     "]") < 200 * n);
}

TEST_CASE("an edge covers all the bytes that two steps share") {
    CHECK(test::contains(
        schedule_of("steps: [{id: w, fill: a, with: 1}, {print: 'a[3]'}, {id: r, copy: a, to: b}]"),
        "w: reads 'a' after it is written\n"));
}

TEST_CASE("in explicit order a conflict needs a path, which may lead through skipped steps and groups") {
    const auto races = [](const std::string& steps) {
        return test::contains(
            schedule_of("order: explicit\nsteps:\n- {id: w, fill: a, with: 1, queue: one}\n" + steps),
            "races");
    };
    CHECK(races("- {copy: a, to: b}"));
    CHECK(races("- {copy: a, to: b, queue: two}"));
    CHECK(races("- {print: c}\n- {copy: a, to: b}"));
    CHECK(races("- do: [{copy: a, to: b}]"));
    CHECK_FALSE(races("- {copy: a, to: b, after: w}"));
    CHECK_FALSE(races("- {copy: a, to: b, queue: one}"));
    CHECK_FALSE(races("- {print: a}\n- {fill: a, with: 2}"));
    CHECK_FALSE(races("- {id: off, if: false, fill: c, with: 0, after: w}\n- {copy: a, to: b, after: off}"));
    CHECK_FALSE(races(
        "- {id: g, after: w, do: [{copy: a, to: b}, {copy: a, to: c}]}\n- {fill: a, with: 0, after: g}"));
    CHECK_FALSE(races("- {for: t in range(3), do: [{fill: a, with: t}]}"));
}

TEST_CASE("on random graphs every conflicting pair is ordered") {
    std::mt19937 random(7);
    for (int round = 0; round < 150; ++round) {
        std::string yaml = three_buffers + "steps:\n- for: t in range(2)\n  do:\n";
        for (int step = 0; step < 30; ++step) {
            const unsigned kind = random() % 10;
            yaml += "  - {" + (kind == 0   ? "swap: [a, b]"
                               : kind == 1 ? "print: sum(c)"
                                           : random_transfer(random));
            yaml += kind > 7 ? fmt::format(", queue: q{}}}\n", random() % 10) : "}\n";
        }
        const test::Resolved resolved(yaml);
        const Placer placer(resolved.pipeline(), {.queues = 1 + static_cast<uint32_t>(round) % max_queues,
                                                  .explain = round % 3 == 0});
        INFO(yaml);
        REQUIRE(placer.placed.size() > 30);
        REQUIRE(all_conflicts_ordered(placer.placed, device_order(placer.placed)));
    }
}

TEST_CASE("on random explicit graphs a race is reported exactly when a conflict has no path") {
    std::mt19937 random(11);
    std::array<int, 2> outcomes{};
    for (int round = 0; round < 300; ++round) {
        std::string yaml = three_buffers + "order: explicit\nsteps:\n";
        Ancestors written(12);
        for (size_t step = 0; step < written.size(); ++step) {
            std::string after;
            for (size_t earlier = 0; earlier < step; ++earlier) {
                if (random() % 100 >= 65) continue;
                (written[step] |= written[earlier]).set(earlier);
                after += fmt::format("{}s{}", after.empty() ? "" : ", ", earlier);
            }
            yaml += fmt::format("- {{id: s{}, {}, after: [{}]}}\n", step, random_transfer(random), after);
        }
        const test::Resolved resolved(yaml);
        const Placer placer(resolved.pipeline(), {});
        const bool raced = std::any_of(placer.placed.begin(), placer.placed.end(),
                                       [](const Placed& each) { return !each.placement.races.empty(); });
        INFO(yaml);
        REQUIRE(raced == !all_conflicts_ordered(placer.placed, written));
        REQUIRE((raced || all_conflicts_ordered(placer.placed, device_order(placer.placed))));
        ++outcomes[raced ? 1 : 0];
    }
    CHECK(outcomes[0] > 20);
    CHECK(outcomes[1] > 20);
}

TEST_CASE("a reader follows its writer also after a long loop has made the history coarse") {
    const test::Resolved resolved(R"(
buffers: {log: {type: int, shape: 20000}}
steps:
  - {for: t in range(20000), do: [{fill: "log[t:t + 1]", with: t}]}
  - print: log[5:6]
)");
    const Placer placer(resolved.pipeline(), {});
    const Ticket& writer = placer.placed[5].placement.ticket;
    const std::vector<Edge>& edges = placer.placed.back().placement.edges;
    CHECK(std::any_of(edges.begin(), edges.end(), [&](const Edge& edge) {
        return edge.from.queue == writer.queue && edge.from.serial >= writer.serial;
    }));
}
