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
    void failed(const Diagnostic& diagnostic, const Step& /*step*/) override { FAIL(diagnostic.message); }

    Scheduler scheduler;
    std::vector<Placed> placed;
};

const std::string three_buffers = "buffers: {a: {type: int, shape: [8, 8]}, b: {like: a}, c: {like: a}}\n";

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
    CHECK(schedule_of(R"(steps:
  - {id: left, fill: "a[0:32]", with: 1}
  - {id: right, fill: "a[32:64]", with: 2}
  - {id: join, copy: a, to: b}
  - {id: reuse, fill: "a[0:4]", with: 3}
  - {id: extra, fill: c, with: 0, after: left}
)") == R"(
left q0
right q1
join q1 waits left; left: reads 'a[0:32]' after it is written; right: reads 'a[32:64]' after it is written
reuse q1; left: writes 'a[0:4]' after it is written; join: writes 'a[0:4]' after it is read
extra q0; left: lists it in `after`
)");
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
    CHECK(placer.scheduler.last_writer(ResourceId(0), 20) == writer.step);
}
