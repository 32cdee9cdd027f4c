#pragma once

#include <string>
#include <vector>

#include "opencl/record.hpp"
#include "pipeline/pipeline.hpp"
#include "report/report.hpp"

namespace clpipe {

/// All the commands of one step in a profiled run.
struct StepTime {
    StepId step;
    uint64_t commands = 0;
    double seconds = 0;
    uint64_t bytes = 0;
    /// The part of `seconds` that lies on the longest chain of dependent commands.
    double critical_seconds = 0;
};

/// Steps that gave the device work, in the order of their ids.
std::vector<StepTime> step_times(const RunRecord& record);

/// What `run --timings` shows.
std::string timings_table(const Pipeline& pipeline, const RunRecord& record);
Json timings_json(const Pipeline& pipeline, const RunRecord& record);

/// Three digits and a unit from us to s: "12.5 us".
std::string precise_duration(double seconds);

}  // namespace clpipe
