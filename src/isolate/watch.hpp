#pragma once

#include <optional>
#include <string>

#include "opencl/progress.hpp"
#include "pipeline/pipeline.hpp"
#include "report/report.hpp"

namespace clpipe {

/// A worker's report. It also tells the supervisor what to say if the worker dies or hangs.
class Watch : public Report {
public:
    /// `activity` completes "the driver crashed while ...".
    virtual void doing(const std::string& activity, const Span& place = {}) = 0;
    /// `pipeline` is about to be executed; the result is for `RunOptions::progress`.
    virtual Progress& executing(const Pipeline& pipeline) = 0;
    /// Leaves `diagnostic` with the supervisor, to be shown if the worker dies before its next
    /// `diagnose`. Any thread may call it.
    virtual void deposit(const Diagnostic& diagnostic) = 0;
    /// Starts the clock again. Without `seconds` the supervisor's own limit holds.
    virtual void limit(std::optional<double> seconds) = 0;
};

}  // namespace clpipe
