#include "engine/outcome.hpp"

#include <algorithm>
#include <unordered_map>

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

}  // namespace

DeviceIdentity identity_of(const DeviceProfile& device) {
    return {device.name,
            device.text("type"),
            device.text("vendor"),
            device.text("version"),
            device.text("platform_name"),
            device.text("driver_version")};
}

std::vector<StepTime> step_times(const std::vector<TimedCommand>& commands) {
    std::map<StepId, StepTime> by_step;
    std::map<std::pair<StepId, uint32_t>, double> by_device;
    for (const TimedCommand& command : commands) {
        StepTime& time = by_step[command.step];
        time.step = command.step;
        time.commands += 1;
        time.seconds =
            std::max(time.seconds, by_device[{command.step, command.device}] += command.end - command.start);
        if (command.transfer.empty()) time.bytes += command.bytes;
    }
    for (const TimedCommand* command : critical_path(commands)) {
        by_step[command->step].critical_seconds += command->end - command->start;
    }
    std::vector<StepTime> times;
    times.reserve(by_step.size());
    for (const auto& entry : by_step) times.push_back(entry.second);
    return times;
}

bool Outcome::has_lost_device() const {
    return std::ranges::count(diagnostics.all(), Code("device-lost"), &Diagnostic::code) > 0;
}

void Outcome::add_failure(const Diagnostic& problem) {
    diagnostics.add(problem);
    status = diagnostics.status();
}

}  // namespace clpipe
