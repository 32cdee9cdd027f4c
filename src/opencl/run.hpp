#pragma once

#include <exception>
#include <string>

#include "opencl/driver/handles.hpp"
#include "opencl/queue/timeline.hpp"
#include "opencl/run_options.hpp"

namespace clpipe {

/// What the parts of one execution share.
struct Run {
    Device::Handles& device;
    const Pipeline& pipeline;
    const RunOptions& options;
    Diagnostics& diagnostics;
    RunRecord record;
    Timeline timeline;

    /// Each command ends before the next begins, on the host too.
    bool is_serial() const;
    /// For a finding that does not end the run. Only the walk's thread may call it.
    void report(const Diagnostic& diagnostic);
};

/// A step and a pass. Work that is put off has to keep its own, since the walk moves on.
struct StepPass {
    const Step* step = nullptr;
    /// As `WalkState::position` gives it.
    std::string position;

    /// `diagnostic` with the pass, and with the step's place if it has none.
    Diagnostic locate(Diagnostic diagnostic) const;
};

/// Ends a run. It is no `Failure`, so that the walk does not take it for its current step's.
class RunEnded : public std::exception {
public:
    explicit RunEnded(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}
    const char* what() const noexcept override { return diagnostic_.message.c_str(); }
    const Diagnostic& diagnostic() const { return diagnostic_; }

private:
    Diagnostic diagnostic_;
};

/// For a `catch (...)`: turns a failure, a driver's error or a lack of memory into `RunEnded`.
[[noreturn]] void end_run_at(const StepPass& origin);

/// "step 'blur'"
std::string step_phrase(const Step& step);

/// All of the resource, under its own name.
View whole_view(const Pipeline& pipeline, ResourceId resource);

}  // namespace clpipe
