#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/budget.hpp"
#include "device/profile.hpp"
#include "kernel/bounds.hpp"
#include "route/router.hpp"

namespace clpipe {

/// What every rule is given: the pipeline, the device's limits, and the way to report.
class RuleContext {
public:
    /// A real run stops at an error by failing, and the walk then notes the pass and reports it.
    enum class OnError { go_on, stop };

    RuleContext(const Pipeline& checked, const DeviceProfile& limits, Diagnostics& diagnostics,
                OnError on_error = OnError::go_on)
        : pipeline(checked), device_(&limits), diagnostics_(diagnostics), on_error_(on_error) {}

    const Pipeline& pipeline;
    /// A real run charges it too, but never stops for it.
    Budget budget{pipeline};

    const DeviceProfile& device() const { return *device_; }
    /// In a pipeline with several devices, later rules take the limits of this one.
    void use_device(uint32_t index) {
        if (!pipeline.devices.empty()) device_ = &pipeline.devices[index].profile;
    }

    /// Later reports are about `step` on its first device and, given a `walk`, note its pass. Both may be
    /// null.
    void look_at(const Step* step, const WalkState* walk = nullptr) {
        if (step != nullptr) use_device(step->device());
        allow_ = &pipeline.allowed_in(step);
        walk_ = walk;
    }
    /// Later reports are about the declaration that has `allow`.
    void look_at(const AllowList& allow) {
        allow_ = &allow;
        walk_ = nullptr;
    }

    /// `cause` tells two findings of one step apart where their places do not.
    void report(const Diagnostic& diagnostic, std::optional<uint64_t> cause = {});
    /// For a step that cannot be carried out. If the run is `certain` to get there, `allow` has no say.
    void report_failure(const Diagnostic& diagnostic, bool certain);
    bool has_errors() const { return diagnostics_.has_errors(); }
    /// Only for skipping costly work; `report` applies `allow` itself.
    bool allows(Code code) const { return allow_->covers(code); }

    /// A numeric property of the device. If the profile lacks it, `what` is listed as not checked.
    std::optional<uint64_t> limit(std::string_view property, std::string_view what);
    /// Lists `what` as not checked because the profile lacks `property`.
    void lacks(std::string_view property, std::string_view what);
    void not_checked(const std::string& what) { diagnostics_.not_checked(what); }
    /// The same for what a run checks as it goes.
    void left_to_run(const std::string& what) { diagnostics_.left_to_run(what); }

    /// As `WalkState::position`.
    std::string position() const { return walk_ != nullptr ? walk_->position() : ""; }

private:
    const DeviceProfile* device_;
    Diagnostics& diagnostics_;
    OnError on_error_;
    const AllowList* allow_ = &pipeline.allow;
    const WalkState* walk_ = nullptr;
};

/// "'produce'" for a step with an id, or else "'run twice' on line 12".
std::string step_mention(const Step& step);
/// "some drivers report this as CL_INVALID_KERNEL_ARGS (-52)"
std::string driver_note(int opencl_error);
/// If `view` went by another name than its memory was declared with, says so.
void note_swap(Diagnostic& problem, const View& view, const Pipeline& pipeline);
/// A saturated size reads "more than ...".
std::string bytes_text(uint64_t bytes);

/// A launch with the declarations behind it. Its arguments, parameters and bindings are parallel.
struct LaunchSite {
    LaunchSite(const Pipeline& whole, const Step& launching, const Launch& launched)
        : pipeline(whole),
          step(launching),
          run(std::get<RunStep>(launching.action)),
          launch(launched),
          kernel(*pipeline.kernels[launched.kernel].info),
          program(pipeline.programs[pipeline.kernels[launched.kernel].program]) {}

    const Pipeline& pipeline;
    const Step& step;
    const RunStep& run;
    const Launch& launch;
    const KernelInfo& kernel;
    const Program& program;

    size_t arity() const { return launch.arguments.size(); }
    /// Null unless argument `i` is a buffer, a slice or an image.
    const View* memory(size_t i) const {
        return launch.arguments[i].kind == Binding::Kind::memory ? &launch.arguments[i].memory : nullptr;
    }
    /// What argument `i` is a part of. It must be memory.
    const Resource& resource(size_t i) const { return pipeline.resources[memory(i)->resource]; }
    /// What its `local` arguments take, as far as it is known.
    uint64_t local_argument_bytes() const;
    /// What the bounds analysis may rely on. It refers to the launch.
    std::vector<ArgumentFacts> facts() const { return argument_facts(launch, pipeline); }
};

/// `ProgramInfo::missing_features` has it, so `check_sources` or the compiler will say so.
bool misses_feature(const Program& program, std::string_view feature);

uint64_t bytes_of(const std::vector<StaticData>& variables);

// Rules on declarations, which run once.

/// What one device allocates for a resource.
struct Held {
    Resource resource;
    /// With several devices: a step that needs it in one piece there, if any does.
    const Step* whole_for = nullptr;
};

/// What the only device of a pipeline holds.
std::vector<Held> all_resources(const Pipeline& pipeline);
/// What one of several does. That is all of each resource that it uses, or where that does not fit, a window.
std::vector<Held> reached_resources(RuleContext& context, const std::map<ResourceId, Reach>& reached,
                                    std::map<ResourceId, Range>& windows);

/// Each buffer counts with `band_bytes` more on either side.
void check_allocations(RuleContext& context, const std::vector<Held>& held, uint64_t band_bytes = 0);
void check_image_declarations(RuleContext& context, const std::vector<Held>& held);
void check_sampler_declarations(RuleContext& context);
void check_language_version(RuleContext& context, const Program& program);
void check_constant_tables(RuleContext& context, const Program& program);
/// Recursion, and what libclang warns of.
void check_program_text(RuleContext& context, const Program& program);
void check_global_variables(RuleContext& context, const Program& program);

// Rules on a launch. They may depend on everything about it but the values passed by value.

void check_arguments(RuleContext& context, const LaunchSite& site);
/// Two arguments over the same elements, one of them written.
void check_aliases(RuleContext& context, const LaunchSite& site);
void check_constant_arguments(RuleContext& context, const LaunchSite& site);
void check_local_memory(RuleContext& context, const LaunchSite& site);
void check_nd_range(RuleContext& context, const LaunchSite& site);
void check_image_arguments(RuleContext& context, const LaunchSite& site);
void check_api_version(RuleContext& context, const LaunchSite& site);
void check_sampling(RuleContext& context, const LaunchSite& site);

/// The range is known, and is one that the kernel could be launched with.
bool has_meaningful_range(const LaunchSite& site);
/// For a stray access, if that work-item exists only because `cover` has rounded the range up.
std::optional<std::string> advice_on_rounding(const LaunchSite& site, const Size3& work_item);
/// Needs a meaningful range. True when it finds nothing.
bool check_bounds(RuleContext& context, const LaunchSite& site);

// Rules on other commands.

void check_copy(RuleContext& context, const Copy& copy);
void check_races(RuleContext& context, const Step& step, const Placement& placement);

}  // namespace clpipe
