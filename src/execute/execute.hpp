#pragma once

// Runs a pipeline for real. The executor is the last stage of a walk: it has the scheduler place each
// command and gives it to a `Session`. host/ has the work beside the device: loading ahead, saving,
// and judging `expect`. Whatever looks for faults in a run is an `Observer`.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "opencl/build.hpp"
#include "opencl/device_memory.hpp"
#include "opencl/progress.hpp"
#include "opencl/record.hpp"

namespace clpipe {

class Observer;

/// How to run, as plain data.
struct RunMode {
    Path out = ".";
    /// Where goldens wait until the caller accepts the run; empty means `out`. Any other temporary
    /// files go there too, or else to TMPDIR.
    Path staging;
    bool serial = false;
    /// Fills memory that has no `init` with a pattern that no test expects, and fails the checks that
    /// only pass on it. In doubt, that takes a second run.
    bool poison = false;
    /// Surrounds buffers with checked bands.
    bool guard = false;
    bool check_nan = false;
    bool update_golden = false;
    /// Times each command from its event, if the device has a timer.
    bool timed = false;
    /// Prints nothing and leaves no file behind, for repeated timing. A step still reads what an earlier one
    /// saved.
    bool discard_output = false;
    /// What a message tells the user to run for a new golden.
    std::string update_command = "clpipe run --update-golden";
    /// A folder in which runs share their inputs and references, as `KeptData` says; empty for none.
    Path kept;
};

struct RunOptions : RunMode {
    /// Ends the run when this step has run once.
    std::optional<StepId> stop_after;
    /// With `kept`, by step: its time is wanted, so nothing may stand in for it.
    std::vector<bool> measured;
    /// `poison` gives its verdict although the output is discarded.
    bool judges_undefined = false;
    /// The slots of names whose data is saved as NAME.npy at the end.
    std::vector<Slot> dump;
    /// Gets the text of each `print`, without a line end, in the order of the steps.
    std::function<void(const std::string&)> print;
    /// One for each of `Pipeline::changing_params`.
    std::vector<Value> changing_params;
    /// Both as in `SessionOptions`.
    std::vector<MemoryPtr>* memory = nullptr;
    bool is_watched = true;
    /// May be null.
    Progress* progress = nullptr;
    std::vector<Observer*> observers;
    /// Called before the second run that `poison` may need, so that a time limit can start again.
    std::function<void()> before_second_run;
};

/// Runs `pipeline` on fresh buffers. Whatever goes wrong is added to `diagnostics`, with its status.
RunRecord execute(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, const DryRun& dry,
                  const RunOptions& options, Diagnostics& diagnostics);

/// Whether the run of `record` can be repeated to look for undefined memory. If not, it lists that as not
/// checked.
bool may_run_again(const RunRecord& record, Diagnostics& diagnostics);

}  // namespace clpipe
