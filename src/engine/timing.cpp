#include "engine/timing.hpp"

#include <algorithm>
#include <cmath>

namespace clpipe {
namespace {

double median_of(std::vector<double>& values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool is_timed_in(const Trial& trial, const Step& step, const Pipeline& pipeline) {
    const auto* run = std::get_if<RunStep>(&step.action);
    // The device's timer does not see a host function.
    if (run != nullptr && pipeline.kernels[run->kernel].info->host) return false;
    if (trial.timed.empty()) return run != nullptr;
    for (std::optional<StepId> id = step.id; id; id = pipeline.steps[*id].parent) {
        const Step& around = pipeline.steps[*id];
        if (around.has_id && std::ranges::count(trial.timed, around.label) > 0) return true;
    }
    return false;
}

}  // namespace

Timing summarise(std::vector<double> samples) {
    const double median = median_of(samples);
    for (double& sample : samples) sample = std::abs(sample - median);
    return {median, median_of(samples)};
}

/// Devices time a command to about a microsecond, however steady the figures look.
double noise_between(const Timing& first, const Timing& second, uint64_t commands) {
    constexpr double spreads = 3;
    constexpr double resolution = 1e-6;
    return std::max(spreads * std::hypot(first.spread, second.spread),
                    resolution * static_cast<double>(commands));
}

std::vector<bool> measured_steps(const Pipeline& pipeline, const std::optional<Trial>& trial) {
    std::vector<bool> measured(pipeline.steps.size());
    for (const Step& step : pipeline.steps) {
        measured[step.id] = step.role() == Step::Role::device_work && (!step.is_init || step.parent) &&
                            (!trial || is_timed_in(*trial, step, pipeline));
    }
    return measured;
}

std::optional<StepId> last_outermost_step(const Pipeline& pipeline, const std::vector<bool>& measured) {
    const auto is_measured = [&](const Step& step) { return measured[step.id]; };
    std::optional<StepId> last;
    for (const StepId id : pipeline.body) {
        if (std::ranges::any_of(pipeline.subtree(pipeline.steps[id]), is_measured)) last = id;
    }
    return last;
}

std::vector<double> work_seconds(const Outcome& outcome) {
    std::vector<double> totals;
    for (const std::vector<StepTime>& run : outcome.times) {
        std::optional<double> total;
        for (const StepTime& time : run) {
            if (outcome.steps.at(time.step).is_work) total = total.value_or(0) + time.seconds;
        }
        if (total) totals.push_back(*total);
    }
    return totals;
}

/// A disturbance only ever adds time, so the fastest sample counts: one must be 3 times the best, the faster
/// of two twice, and so on down.
bool has_lost(const std::vector<double>& samples, std::optional<double> best) {
    // Waking a device can take this long, whatever the kernel.
    constexpr double jitter = 20e-6;
    return best && !samples.empty() &&
           std::ranges::min(samples) > *best * (1 + 2 / static_cast<double>(samples.size())) + jitter;
}

}  // namespace clpipe
