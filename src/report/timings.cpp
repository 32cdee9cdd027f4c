#include "report/timings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/columns.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

/// The longest chain of dependent commands that ends with `last`.
struct Chain {
    const TimedCommand* last = nullptr;
    const Chain* before = nullptr;
    double seconds = 0;
};

std::vector<const TimedCommand*> critical_path(const std::vector<TimedCommand>& commands) {
    std::vector<Chain> chains;
    chains.reserve(commands.size());
    for (const TimedCommand& command : commands) chains.push_back({.last = &command});
    std::stable_sort(chains.begin(), chains.end(),
                     [](const Chain& a, const Chain& b) { return a.last->serial < b.last->serial; });

    std::unordered_map<uint64_t, const Chain*> by_serial;
    const Chain* longest = nullptr;
    for (Chain& chain : chains) {
        for (const uint64_t serial : chain.last->follows) {
            const Chain* earlier = by_serial[serial];
            if (earlier == nullptr || earlier->seconds < chain.seconds) continue;
            chain.before = earlier;
            chain.seconds = earlier->seconds;
        }
        chain.seconds += chain.last->end - chain.last->start;
        by_serial[chain.last->serial] = &chain;
        if (longest == nullptr || chain.seconds > longest->seconds) longest = &chain;
    }
    std::vector<const TimedCommand*> path;
    for (; longest != nullptr; longest = longest->before) path.push_back(longest->last);
    return path;
}

double total_of(const std::vector<StepTime>& times, double StepTime::*part) {
    double total = 0;
    for (const StepTime& time : times) total += time.*part;
    return total;
}

std::vector<std::string> timing_row(const Step& step, const StepTime& time) {
    const bool moves = time.bytes > 0 && time.seconds > 0;
    return {step.label,
            std::to_string(step.span.line()),
            std::to_string(time.commands),
            precise_duration(time.seconds),
            precise_duration(time.seconds / static_cast<double>(time.commands)),
            moves ? fmt::format("{:.2f}", static_cast<double>(time.bytes) / time.seconds / 1e9) : "",
            time.critical_seconds > 0 ? precise_duration(time.critical_seconds) : ""};
}

}  // namespace

std::vector<StepTime> step_times(const RunRecord& record) {
    std::map<StepId, StepTime> by_step;
    for (const TimedCommand& command : record.commands) {
        StepTime& time = by_step[command.step];
        time.step = command.step;
        time.commands += 1;
        time.seconds += command.end - command.start;
        time.bytes += command.bytes;
    }
    for (const TimedCommand* command : critical_path(record.commands)) {
        by_step[command->step].critical_seconds += command->end - command->start;
    }
    std::vector<StepTime> times;
    times.reserve(by_step.size());
    for (const auto& entry : by_step) times.push_back(entry.second);
    return times;
}

std::string timings_table(const Pipeline& pipeline, const RunRecord& record) {
    const std::vector<StepTime> times = step_times(record);
    Rows rows{{"step", "line", "commands", "total", "mean", "GB/s", "on critical path"}};
    for (const StepTime& time : times) rows.push_back(timing_row(pipeline.steps[time.step], time));
    return fmt::format(
        "{}The commands add up to {}, and the critical path to {}. The run took {}.\n",
        aligned_columns(rows, "lrrrrrr"), precise_duration(total_of(times, &StepTime::seconds)),
        precise_duration(total_of(times, &StepTime::critical_seconds)), precise_duration(record.seconds));
}

Json timings_json(const Pipeline& pipeline, const RunRecord& record) {
    const std::vector<StepTime> times = step_times(record);
    Json steps = Json::array();
    for (const StepTime& time : times) {
        const Step& step = pipeline.steps[time.step];
        steps.push_back({{"name", step.label},
                         {"location", place_json(step.span)},
                         {"commands", time.commands},
                         {"seconds", time.seconds},
                         {"bytes", time.bytes},
                         {"critical_seconds", time.critical_seconds}});
    }
    return {{"critical_path_seconds", total_of(times, &StepTime::critical_seconds)}, {"steps", steps}};
}

std::string precise_duration(double seconds) {
    // The limits are where rounding to three digits would give 1000.
    if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
    if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
    return fmt::format("{:.2f} s", seconds);
}

}  // namespace clpipe
