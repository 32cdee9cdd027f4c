#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "expr/evaluate.hpp"
#include "pipeline/command.hpp"

namespace clpipe {

/// One loop that the walk is inside.
struct LoopPass {
    const Step* loop = nullptr;
    /// Counts from 0.
    uint64_t pass = 0;
    /// Absent for `while` and `until`.
    std::optional<uint64_t> passes;
    /// The variable of a `for`.
    Value value;
};

/// Where a walk is. As a frame, it reads device data through the visitor.
class WalkState : public Frame {
public:
    /// Outermost first.
    virtual const std::vector<LoopPass>& loops() const = 0;
    /// "t=17, q=2", or "pass 3" for a loop with no variable. Empty outside loops.
    virtual std::string position() const = 0;
    /// The resource that the name in `slot` stands for now.
    virtual ResourceId resource(Slot slot) const = 0;
    /// False in a dry run when device data decides whether the run gets here.
    virtual bool is_certain() const = 0;
};

/// Notes the loop passes, as `WalkState::position` gives them, that a diagnostic arose in.
Diagnostic at_position(Diagnostic diagnostic, const std::string& position);

/// The data of a `fill` or an `expect`, before it is opened.
struct DataToOpen {
    const Step& step;
    const View& view;
    /// Null for a golden, which is then the only file.
    const DataSpec* spec = nullptr;
    /// As in `HostData`, in the order that `walk_data` finds them.
    const std::vector<DataFile>& files;
    /// As in `DataTarget`.
    bool rounds = false;
};

/// The last stage of a walk: the rules in a dry run, the executor in a real one.
class Visitor {
public:
    virtual ~Visitor() = default;

    /// The value of one of `Pipeline::changing_params`. A dry run gives nothing.
    virtual Value changing_param(uint32_t /*variable*/) { return {}; }
    /// `command` is valid until this returns. A failure gets the pass added and goes to `failed`.
    virtual void issue(const Command& command, WalkState& state) = 0;
    /// For a `ReadBack`. A dry run gives nothing.
    virtual std::optional<HostArray> read(const Command& command, WalkState& state) = 0;
    /// In place of `read`, has the device reduce the data. Nothing if the host should.
    virtual std::optional<Summary> summarize(const Command& /*command*/, Reduction /*wanted*/,
                                             WalkState& /*state*/) {
        return std::nullopt;
    }
    /// Before the `Fill` or `Expect` that will hold the result, so that any read-backs of the data come
    /// first. A dry run gives nothing.
    virtual std::shared_ptr<const DataSource> open(const DataToOpen& /*data*/, WalkState& /*state*/) {
        return nullptr;
    }
    /// A step could not be worked out or issued, an `assert` was false, or a loop passed its `max`.
    /// Throwing ends the walk; returning goes on with the next step.
    virtual void failed(const Diagnostic& /*diagnostic*/, const Step& /*step*/, WalkState& /*state*/) {}
    /// What `resource` holds is undefined again, since the pipeline that owns it is called once more.
    virtual void discard(ResourceId /*resource*/, WalkState& /*state*/) {}
    /// Before each pass. False leaves the loop as if the rest of its passes were unknown.
    virtual bool begin_pass(WalkState& /*state*/) { return true; }
    /// After each step that ran, blocks included. False ends the walk.
    virtual bool finished(const Step& /*step*/, WalkState& /*state*/) { return true; }
    /// Before `loop` lists files, if a step may have saved one. Gives the folder that the run saves to;
    /// a dry run gives nothing, since it has written no file.
    virtual std::optional<Path> finish_saves(const Step& /*loop*/) { return std::nullopt; }
    /// Whether the run has saved the input `path`.
    virtual bool has_saved(const Path& /*path*/) { return false; }

    // Only a dry run gets these two.

    /// Only a run can tell whether `step` happens, or how often.
    virtual void uncertain(const Step& /*step*/, WalkState& /*state*/) {}
    /// The commands of `step` are not known. It may have written anything.
    virtual void opaque(const Step& /*step*/, WalkState& /*state*/) {}
};

/// Runs the host's side of `pipeline`: conditions, loops, variables and swaps.
/// Where device data is unknown it visits a conditional step and its `else` once and a loop twice, as
/// uncertain. So is the rest of a loop after a `break` that may be taken.
void walk(const Pipeline& pipeline, Visitor& visitor);

}  // namespace clpipe
