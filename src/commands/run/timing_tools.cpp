#include "commands/run/timing_tools.hpp"

#include <chrono>
#include <nlohmann/json.hpp>

#include "execute/sanitize/sanitizer.hpp"
#include "report/timings.hpp"
#include "report/trace.hpp"

namespace clpipe {
namespace {

class TimingsTool : public RunTool {
public:
    void before_run(const Job& /*job*/, RunOptions& options) override { options.profile = true; }

    void after_run(const Job& job, const RunRecord& record, Diagnostics& /*diagnostics*/,
                   Report& report) override {
        report.print(timings_table(job.pipeline, record));
        report.set("timings", timings_json(job.pipeline, record));
    }
};

class TraceTool : public RunTool {
public:
    explicit TraceTool(Path file) : file_(std::move(file)) {}

    void before_driver(Request& /*request*/) override { preparing_.start = now(); }

    void before_run(const Job& /*job*/, RunOptions& options) override {
        preparing_.end = now();
        options.profile = true;
    }

    void after_run(const Job& job, const RunRecord& record, Diagnostics& diagnostics,
                   Report& /*report*/) override {
        RunRecord whole = record;
        whole.phases.push_back(preparing_);
        whole.phases.push_back({"execute", preparing_.end, now()});
        diagnostics.attempt([&] { write_trace(file_, job.pipeline, whole); });
    }

private:
    static double now() {
        return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
    }

    Path file_;
    HostPhase preparing_{"start the driver, check and build"};
};

class SanitizerTool : public RunTool {
public:
    void before_driver(Request& request) override {
        oclgrind_.emplace();
        request.device = "Oclgrind";
    }

    void before_run(const Job& /*job*/, RunOptions& options) override {
        observer_ = make_sanitizer(*oclgrind_);
        options.observers.push_back(observer_.get());
        options.poison = options.guard = false;
    }

private:
    std::optional<Oclgrind> oclgrind_;
    std::unique_ptr<Observer> observer_;
};

}  // namespace

std::shared_ptr<RunTool> sanitizer_tool() {
    return std::make_shared<SanitizerTool>();
}

std::shared_ptr<RunTool> timings_tool() {
    return std::make_shared<TimingsTool>();
}

std::shared_ptr<RunTool> trace_tool(Path file) {
    return std::make_shared<TraceTool>(std::move(file));
}

}  // namespace clpipe
