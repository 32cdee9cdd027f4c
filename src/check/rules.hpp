#pragma once

#include "check/inspection.hpp"
#include "kernel/bounds.hpp"
#include "schedule/scheduler.hpp"

namespace clpipe {

/// A launch with the declarations behind it. Its arguments, parameters and bindings are parallel.
struct LaunchSite {
    LaunchSite(const Pipeline& pipeline, const Step& launching, const Launch& launched)
        : step(launching),
          run(std::get<RunStep>(launching.action)),
          launch(launched),
          kernel(*pipeline.kernels[launched.kernel].info),
          program(pipeline.programs[pipeline.kernels[launched.kernel].program]) {}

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
    /// What its `local` arguments take, as far as it is known.
    uint64_t local_argument_bytes() const;
    /// What the bounds analysis may rely on. It refers to the launch.
    std::vector<ArgumentFacts> facts(const Pipeline& pipeline) const;
};

/// `ProgramInfo::missing_features` has it, so `check_sources` or the compiler will say so.
bool misses_feature(const Program& program, std::string_view feature);

uint64_t bytes_of(const View& view, const Pipeline& pipeline);
uint64_t bytes_of(const std::vector<StaticData>& variables);

// Rules on declarations, which run once.

/// Each buffer counts with `band_bytes` more on either side.
void check_allocations(Inspection& inspection, uint64_t band_bytes = 0);
void check_image_declarations(Inspection& inspection);
void check_sampler_declarations(Inspection& inspection);
void check_language_version(Inspection& inspection, const Program& program);
void check_constant_tables(Inspection& inspection, const Program& program);
void check_global_variables(Inspection& inspection, const Program& program);

// Rules on a launch. They may depend on everything about it but the values passed by value.

void check_arguments(Inspection& inspection, const LaunchSite& site);
void check_constant_arguments(Inspection& inspection, const LaunchSite& site);
void check_local_memory(Inspection& inspection, const LaunchSite& site);
void check_nd_range(Inspection& inspection, const LaunchSite& site);
void check_image_arguments(Inspection& inspection, const LaunchSite& site);
void check_api_version(Inspection& inspection, const LaunchSite& site);
void check_sampling(Inspection& inspection, const LaunchSite& site);

/// The range is known, and is one that the kernel could be launched with.
bool has_meaningful_range(const LaunchSite& site);
/// Needs a meaningful range. True when it finds nothing.
bool check_bounds(Inspection& inspection, const LaunchSite& site);

// Rules on other commands.

void check_copy(Inspection& inspection, const Copy& copy);
void check_races(Inspection& inspection, const Step& step, const Placement& placement);

}  // namespace clpipe
