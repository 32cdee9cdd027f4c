#pragma once

#include <exception>
#include <mutex>
#include <string>
#include <string_view>

#include "execute/host/paths.hpp"
#include "opencl/session.hpp"

namespace clpipe {

/// What the parts of one execution share. Only the walk's thread may use `diagnostics` and `session`.
struct Run {
    const Pipeline& pipeline;
    const RunOptions& options;
    Diagnostics& diagnostics;
    Session& session;
    const SourceFiles& sources;
    RunRecord record;
    std::mutex phases_mutex;
};

/// Like `execute`. It heeds `RunOptions::observers`, but not the flags that ask for more of them.
RunRecord run_once(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, const DryRun& dry,
                   const RunOptions& options, Diagnostics& diagnostics);

/// In a timed run, records its own life as a `HostPhase`. Any thread may hold one.
class PhaseTimer {
public:
    PhaseTimer(Run& run, std::string_view activity, std::string_view subject);
    PhaseTimer(const PhaseTimer&) = delete;
    PhaseTimer& operator=(const PhaseTimer&) = delete;
    ~PhaseTimer();

private:
    Run& run_;
    HostPhase phase_;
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
    explicit RunEnded(Diagnostic diagnostic, bool by_driver = false)
        : diagnostic_(std::move(diagnostic)), by_driver_(by_driver) {}
    const char* what() const noexcept override { return diagnostic_.message.c_str(); }
    const Diagnostic& diagnostic() const { return diagnostic_; }
    bool by_driver() const { return by_driver_; }

private:
    Diagnostic diagnostic_;
    bool by_driver_;
};

/// For a `catch (...)`: turns a failure, a driver's error or a lack of memory into `RunEnded`.
[[noreturn]] void end_run_at(const StepPass& origin);

/// "step 'blur'"
std::string step_phrase(const Step& step);

/// The flat index, in its whole array, of element `index` of `region`.
uint64_t index_in_parent(const Region& region, uint64_t index);

/// Element `index` of `view` as an element of the whole resource, such as "grid[3, 4]".
std::string element_name(const View& view, uint64_t index, const Pipeline& pipeline);

/// All of the resource, under its own name.
View whole_view(const Pipeline& pipeline, ResourceId resource);

}  // namespace clpipe
