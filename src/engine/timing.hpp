#pragma once

// What `bench` and `tune` time, and what they make of the samples.

#include <optional>
#include <vector>

#include "engine/outcome.hpp"
#include "engine/request.hpp"

namespace clpipe {

/// In seconds. `spread` is the median distance from the median, which one slow run cannot move.
struct Timing {
    double median = 0;
    double spread = 0;
};

/// There is at least one sample.
Timing summarise(std::vector<double> samples);

/// The most by which two timings of the same work may differ, if that has so many commands.
double noise_between(const Timing& first, const Timing& second, uint64_t commands);

/// By step: its time counts. In a trial those are the timed steps, and otherwise all of the pipeline's own
/// work.
std::vector<bool> measured_steps(const Pipeline& pipeline, const std::optional<Trial>& trial);

/// The last of the outermost steps that is measured or has such a step inside it.
std::optional<StepId> last_outermost_step(const Pipeline& pipeline, const std::vector<bool>& measured);

/// For each timed run in which a measured step ran: what those took together.
std::vector<double> work_seconds(const Outcome& outcome);

/// Whether more samples could not bring these near `best`.
bool has_lost(const std::vector<double>& samples, std::optional<double> best);

}  // namespace clpipe
