#pragma once

#include <memory>
#include <string>
#include <vector>

#include "commands/shared/job.hpp"

namespace clpipe {

/// An addition to `run` and `test`, such as the sanitizer or the trace. It is called in the worker.
class RunTool {
public:
    virtual ~RunTool() = default;

    /// Once for each worker, before the driver starts. It may fail, or pick another device.
    virtual void before_driver(Request& /*request*/) {}
    virtual void before_run(const Job& /*job*/, RunOptions& /*options*/) {}
    /// Findings go to `diagnostics`, and tables and JSON fields to `report`.
    virtual void after_run(const Job& /*job*/, const RunRecord& /*record*/, Diagnostics& /*diagnostics*/,
                           Report& /*report*/) {}
};

/// How `run` and `test` execute a pipeline.
struct RunSettings {
    Request request;
    RunOptions options;
    /// A step's `id`, and names of buffers and images.
    std::string stop_after;
    std::vector<std::string> dump;
    std::vector<std::shared_ptr<RunTool>> tools;
};

/// How one run ended.
struct RunResult {
    ExitStatus status = ExitStatus::ok;
    /// Absent when nothing was executed.
    std::optional<RunRecord> record;
    std::string skip_notice;
};

/// Prepares and executes one case, reports its diagnostics and sets its JSON fields.
RunResult run_case(const Loaded& loaded, const ResolveOptions& resolving, Device& device,
                   const RunSettings& settings, Watch& watch);

/// The `run` command.
ExitStatus run_file(const Path& file, RunSettings settings, Report& report);

}  // namespace clpipe
