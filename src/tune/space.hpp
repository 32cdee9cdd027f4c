#pragma once

// What a search for the fastest configuration works on and gives, apart from running anything. A `Space`
// lists the configurations that the constraints allow, a `Searcher` picks the next to try from the results so
// far, and a `Tuning` holds what came of it for the renderers.

#include <optional>
#include <string>
#include <vector>

#include "document/combinations.hpp"
#include "engine/request.hpp"

namespace clpipe {

/// A configuration is known by its number among all the combinations of the axes.
struct Space {
    std::vector<ParamAxis> axes;
    /// The params that are not tuned.
    std::vector<Param> problem;
    /// The tuned ones that the request holds at one value.
    std::vector<Param> held;
    /// Rising.
    std::vector<uint64_t> allowed;
    /// The pipeline's defaults, if they are one of those.
    std::optional<uint64_t> defaults;

    uint64_t combinations() const { return element_count(extents_of(axes)); }
    std::vector<Param> at(uint64_t number) const { return combination_at(axes, number); }
    bool allows(uint64_t number) const;
};

/// The axes of the document's `space`, as the request changes them: `--specialize` adds its own, and
/// `--no-specialize` removes it. Nothing is allowed yet.
Space written_space(const Document& document, const Request& request);

/// Also with the problem, and what the constraints allow. `params` are the final values under `request`, and
/// one that it sets keeps that value. A constraint that needs more than params, lets and the device is left
/// to each configuration's own check.
Space allowed_space(const Document& document, const Request& request, const std::vector<Param>& params,
                    const DeviceProfile& device);

}  // namespace clpipe
