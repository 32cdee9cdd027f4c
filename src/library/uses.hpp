#pragma once

#include <vector>

#include "pipeline/pipeline.hpp"

namespace clpipe {

struct ResourceUse {
    bool is_written = false;
    bool is_swapped = false;
    /// A kernel gets a slice of it, or an image lies over it.
    bool is_divided = false;
};

/// What any step of a pipeline may do, whatever its conditions are.
struct PipelineUses {
    std::vector<ResourceUse> resources;
    /// A kernel takes an integer from a variable, and a check other than that of its bounds may depend on it.
    bool variable_decides_check = false;
    /// The same, for a kernel with a loop.
    bool variable_decides_time = false;
};

PipelineUses uses_in(const Pipeline& pipeline);

}  // namespace clpipe
