#pragma once

#include <functional>
#include <vector>

#include "opencl/run.hpp"

namespace clpipe {

/// `--check-nan`: finds the first kernel that makes a NaN, as opposed to passing one on.
class NanTracker {
public:
    using Reader = std::function<HostArray(const View&)>;

    NanTracker(Run& run, Reader read);

    /// `command` has ended.
    void check(const Command& command, const StepPass& origin);

private:
    std::optional<Mismatch> find_in(ResourceId resource) const;
    void check_launch(const Launch& launch, const Command& command);

    Run& run_;
    Reader read_;
    /// By resource: it holds a NaN that came from the pipeline's own data.
    std::vector<bool> holds_nan_;
};

}  // namespace clpipe
