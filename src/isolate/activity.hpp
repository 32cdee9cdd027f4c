#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "opencl/progress.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

/// What a worker is doing, as far as its supervisor knows. It words the messages for a crash or a timeout.
class Activity {
public:
    /// The supervisor never resolves the pipeline, so the worker sends it the steps' names and places.
    static Json outline(const Pipeline& pipeline);

    /// Work on the host; see `Listener::doing`.
    explicit Activity(std::string description = "starting", Span place = {});
    /// A run.
    Activity(const Json& outline, const Progress& progress);

    /// `ending` is how the process ended, such as "signal 11 (Segmentation fault)".
    Diagnostic crashed(const std::string& ending, bool is_simulated) const;
    Diagnostic timed_out(double limit) const;
    /// Adds to the message what was going on, and gives it that place.
    Diagnostic locate(Diagnostic diagnostic) const;
    std::string progress_line() const;

private:
    struct StepName {
        std::string label;
        Span span;
        bool is_launch = false;
        /// The innermost one that it is inside.
        std::optional<uint32_t> call;
    };

    /// The kernels that may be running, or else the other commands, or else the host's step.
    std::vector<const StepName*> suspects() const;

    std::string description_;
    Span place_;
    std::vector<StepName> steps_;
    /// Empty unless there are several.
    std::vector<std::string> devices_;
    const Progress* progress_ = nullptr;
};

}  // namespace clpipe
