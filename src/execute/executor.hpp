#pragma once

#include <optional>

#include "execute/host/backlog.hpp"
#include "execute/observer.hpp"
#include "execute/observers/guard_bands.hpp"
#include "execute/observers/nan_tracker.hpp"
#include "execute/performer.hpp"

namespace clpipe {

/// The last stage of a real walk. It places and checks each command, and decides whether the
/// `Performer` gets it now or through the `Backlog`.
class Executor : public Visitor, ObservedRun {
public:
    Executor(Run& run, const BuiltPipeline& built, const DryRun& dry);

    /// Walks the pipeline and waits for its end. What ends it early is reported.
    void execute();

    void issue(const Command& command, WalkState& state) override;
    std::optional<HostArray> read(const Command& command, WalkState& state) override;
    void failed(const Diagnostic& diagnostic, const Step& step) override;
    bool begin_pass(WalkState& state) override;
    bool finished(const Step& step, WalkState& state) override;
    void opaque(const Step& step) override;
    bool finish_saves() override;

private:
    const Pipeline& pipeline() const override { return run_.pipeline; }
    Diagnostics& diagnostics() override { return run_.diagnostics; }
    HostArray read(const View& view) override { return read_aside(view); }
    uint64_t address_of(ResourceId buffer) override { return transfers_.simulator().address_of(buffer); }

    template <typename Work>
    bool attempt(const Work& work);
    void report(const Diagnostic& problem);
    void prepare_memory();
    void note_current(const Step& step);
    void dispatch(const Command& command, WalkState& state);
    const Placement& place(const Command& command);
    StepPass origin_of(const Command& command, const WalkState& state) const;
    std::vector<DataFile> await_inputs(const Command& command, WalkState& state);
    Payload open_payload(const Command& command, WalkState& state);
    bool loads_ahead(const Command& command, const std::vector<DataFile>& files) const;
    void examine(const Command& command, WalkState& state);
    HostArray read_aside(const View& view);
    void dump();

    Run& run_;
    const bool is_serial_;
    ProgressLog log_;
    Scheduler scheduler_;
    std::optional<CommandChecker> checker_;
    /// How many of the coming launches the dry run has checked.
    uint64_t checked_launches_;
    Allocations allocations_;
    Queues queues_;
    Launcher launcher_;
    Transfers transfers_;
    Workers workers_;
    Saver saver_;
    Expectations expectations_;
    Performer performer_;
    Backlog backlog_;
    std::optional<GuardBands> guard_bands_;
    std::optional<NanTracker> nan_tracker_;
    /// The target of the fill whose data is being opened.
    std::optional<ResourceId> filling_;
    /// What the names in `RunOptions::dump` stand for.
    std::vector<ResourceId> dumped_;
    bool driver_failed_ = false;
};

}  // namespace clpipe
