#pragma once

#include <string>
#include <vector>

#include "capture/tracker.hpp"

// This folder judges the trace that `recorder` has left, once the program has ended. It loads no driver.
//
// trace.hpp reads the records. tracker.hpp goes through the calls and makes a `History` of objects and
// operations; on the way, causes.hpp and arguments.hpp explain wrong calls, and ordering.hpp finds missing
// events. A drafter (drafter.hpp) turns the history into a pipeline, twice: rules.hpp has the engine check
// one, and replay.cpp writes the other with its data. places.hpp leads from a call to the host's source line.

namespace clpipe::capture {

struct TraceToJudge {
    Path folder;
    uint32_t processes = 0;
    Ending ending = Ending::succeeded;
    /// How the program has failed, such as "exit status 1"; empty if it has not.
    std::string failure;
    /// Empty for all.
    std::vector<std::string> kernels;
    std::vector<DeviceProfile> profiles;
    AllowList allow;
    /// The folder for the pipeline; empty for none.
    Path output;
    /// What the pipeline's first line calls the program.
    std::string command;
};

struct TraceVerdict {
    Diagnostics diagnostics;
    std::vector<std::string> devices;
    uint64_t calls = 0;
    uint64_t launches = 0;
    /// Those of the pipeline.
    uint64_t written_launches = 0;
    uint64_t written_checks = 0;
};

TraceVerdict judge_trace(const TraceToJudge& given);

}  // namespace clpipe::capture
