#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/rules.hpp"

namespace clpipe {

/// A walk with no device, which the dry run and the planner both build on. It checks the data of fills and
/// expects and the format of saves, with no bulk data generated or read. In doing so it issues the read-backs
/// that the real run will, and so gets the same placements.
class DryWalk : public Visitor {
public:
    DryWalk(RuleContext& context, SchedulerOptions options)
        : context_(context), scheduler_(context.pipeline, options), is_constant_(pipeline_.steps.size()) {
        if (!pipeline_.devices.empty()) router_.emplace(pipeline_);
    }

    void issue(const Command& command, WalkState& state) final;
    std::optional<HostArray> read(const Command& command, WalkState& state) final;
    std::shared_ptr<const DataSource> open(const DataToOpen& data, WalkState& state) final;
    void opaque(const Step& step, WalkState& state) override;

protected:
    virtual void placed(const Command& command, const Placement& placement) = 0;
    /// After `placed`, in a pipeline with several devices.
    virtual void routed(const Command& command, const Route& route) = 0;

    RuleContext& context_;
    const Pipeline& pipeline_ = context_.pipeline;
    bool has_read_back_ = false;
    std::optional<Router> router_;

private:
    template <typename Work>
    void attempt(const WalkState& state, const Work& work);
    void route(const Command& command);
    void check_source(const DataToOpen& data, WalkState& state);
    void check_save(const Command& command, const Save& save);
    void assume_any_file_saved();
    bool may_be_saved(const DataFile& file) const;

    Scheduler scheduler_;
    /// By step, once it is known: its data is the same in every pass.
    std::vector<std::optional<bool>> is_constant_;
    Answered answered_;
    /// From each saved path, as written, to where it leads from the pipeline's folder. A step that reads
    /// that place gets what was saved, wherever `--out` points.
    std::unordered_map<std::string, std::string> identities_;
    /// From each of those places to what the file holds so far, if that is known.
    std::map<std::string, std::optional<ArrayLayout>> held_;
    bool any_file_may_be_saved_ = false;
};

}  // namespace clpipe
