#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "device/profile.hpp"
#include "opencl/record.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

/// What tells a device from others, without its limits. A profile may lack all but the name.
struct DeviceIdentity {
    std::string name;
    std::optional<std::string> type;
    std::optional<std::string> vendor;
    std::optional<std::string> version;
    std::optional<std::string> platform;
    std::optional<std::string> driver;
    /// If it is one of several: its name under `devices`, and what has chosen it.
    std::string label;
    std::string choice;
    /// As `Device::daemon` gives it.
    std::optional<uint32_t> daemon;
};

DeviceIdentity identity_of(const DeviceProfile& device);

/// All the commands of one step in a timed run, with the transfers that they need.
struct StepTime {
    StepId step;
    uint64_t commands = 0;
    /// On the device that had the most to do, since several work at once.
    double seconds = 0;
    uint64_t bytes = 0;
    /// The part of `seconds` that lies on the longest chain of dependent commands.
    double critical_seconds = 0;
};

/// The steps that gave the device work, in the order of their ids.
std::vector<StepTime> step_times(const std::vector<TimedCommand>& commands);

struct TimedStep {
    /// Its label and its place.
    Name name;
    /// The pipeline's own work, as opposed to preparing its inputs and checking its results. In a trial, one
    /// of the timed steps.
    bool is_work = false;
};

/// How a request ended. It is plain data and refers to no pipeline, so that it can come back from a worker.
/// Each part is present as far as the request got.
struct Outcome {
    ExitStatus status = ExitStatus::ok;
    Diagnostics diagnostics;
    /// The first, if `devices` has several.
    std::optional<DeviceIdentity> device;
    std::vector<DeviceIdentity> devices;
    /// The final value of each parameter.
    std::optional<std::vector<Param>> params;
    double prepare_seconds = 0;
    /// The requirement that is false, as written, and the device that does not meet it.
    std::optional<Name> unmet;
    std::string unmet_on;
    /// Of the last run that was whole. It has `commands` and `phases` only if the request asks for a
    /// timeline.
    std::optional<RunRecord> record;
    /// For each timed run.
    std::vector<std::vector<StepTime>> times;
    /// The steps in `times`.
    std::map<StepId, TimedStep> steps;
    /// Of a trial or a survey: the pipeline files, their kernel files and what those include.
    std::set<Path> sources;
    /// Of a survey: the device, as the text of a profile.
    std::string profile;

    /// Adds an error, and gives the outcome its status.
    void add_failure(const Diagnostic& problem);
    /// Then the outcome says nothing of the pipeline.
    bool has_lost_device() const;
};

}  // namespace clpipe
