#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "pipeline/bound.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

struct ResolveOptions {
    /// May be null.
    const Case* chosen_case = nullptr;
    /// Each is "name=value", and wins over the case.
    std::vector<std::string> assignments;
    std::vector<std::string> allow;
    /// The profile is from a file, so a property that it lacks is not checked rather than an error.
    bool offline = false;
    /// A param here wins over `assignments`.
    std::vector<Bound> bound;
    /// One for each of the document's, if it has several. With none, every name stands for the one device.
    std::vector<NamedDevice> devices;
};

struct Resolution {
    /// With errors, it holds what could be resolved, so that the rules can still look at that.
    Pipeline pipeline;
    /// The requirement that is false, here or in a called file. Then the pipeline is not complete.
    std::optional<Condition> unmet;
    /// The one that does not meet it.
    uint32_t unmet_device = 0;
    /// Those on params that are bound as `Changing`. They are the caller's to check.
    std::vector<Condition> open_constraints;
};

/// At any depth. Only resolving tells what the called files need of the device.
bool has_calls(const std::vector<StepDecl>& steps);

/// Leaves `ProgramInfo::errors` to the caller, because a live device's compiler overrules them.
Resolution resolve(const Document& document, const DeviceProfile& device, const ResolveOptions& options,
                   Diagnostics& diagnostics);

}  // namespace clpipe
