#include "commands/test/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "commands/shared/live_device.hpp"
#include "commands/test/capture.hpp"
#include "isolate/interrupt.hpp"
#include "isolate/worker.hpp"

namespace clpipe {
namespace {

/// The worker's side. Each worker process has its own copy.
class CaseWork {
public:
    CaseWork(const std::vector<TestCase>& cases, RunSettings settings)
        : cases_(cases), settings_(std::move(settings)) {}

    ExitStatus operator()(uint64_t index, Watch& watch) {
        const TestCase& test = cases_[index];
        const Loaded& loaded = *test.loaded;
        if (!loaded.document) {
            watch.diagnose(loaded.diagnostics);
            return ExitStatus::invalid;
        }
        Device& device = live_device().get(watch, loaded.diagnostics);
        const ResolveOptions resolving{test.chosen, settings_.request.assignments, settings_.request.allow};
        const RunResult result = run_case(loaded, resolving, device, settings_for(test), watch);
        if (result.record && !result.record->goldens.empty()) send_goldens(result.record->goldens, watch);
        return result.status;
    }

private:
    const LiveDevice& live_device() {
        if (!device_) {
            for (const auto& tool : settings_.tools) tool->before_driver(settings_.request);
            device_.emplace(settings_.request.device);
        }
        return *device_;
    }

    RunSettings settings_for(const TestCase& test) const {
        RunSettings settings = settings_;
        settings.options.out /= test.folder;
        settings.options.staging /= test.folder;
        settings.options.poison = true;
        // What a known fault produces is no reference.
        if (test.expects_failure()) settings.options.update_golden = false;
        return settings;
    }

    const std::vector<TestCase>& cases_;
    RunSettings settings_;
    std::optional<LiveDevice> device_;
};

/// A place for a worker, and the case that it is at.
struct Lane {
    std::unique_ptr<Capture> capture;
    std::unique_ptr<Worker> worker;
    size_t index = 0;
    /// How many cases the worker has finished.
    size_t served = 0;
    /// The case is on its second try, after this crash.
    std::optional<Diagnostic> earlier_crash;
};

Diagnostic crash_not_repeated(const Diagnostic& crash) {
    return warning("crash-not-repeated", crash.span,
                   "this case crashed after others had run in its process, but not in a fresh one")
        .note(crash.message)
        .help("this case or an earlier one may write out of bounds; --guard or --sanitize finds which");
}

class Pool {
public:
    Pool(const std::vector<TestCase>& cases, const RunSettings& settings, size_t jobs,
         const CaseHandler& handle)
        : cases_(cases),
          work_(CaseWork(cases, settings)),
          timeout_(settings.request.timeout.value_or(default_case_timeout)),
          handle_(handle),
          lanes_(std::min(jobs, cases.size())) {}

    /// False once no case is running.
    bool advance() {
        std::vector<const Worker*> busy;
        for (Lane& lane : lanes_) {
            if (lane.capture) attend(lane);
            if (!lane.capture && next_ < cases_.size() && !stopping_) start(lane, next_++);
            if (lane.capture) busy.push_back(lane.worker.get());
        }
        if (!busy.empty()) Worker::wait_for_any(busy);
        return !busy.empty();
    }

    /// Empty until a case has taken long enough to be wondered about.
    std::string progress_line() const {
        for (const Lane& lane : lanes_) {
            if (!lane.capture || lane.worker->task_seconds() < 1) continue;
            return fmt::format("[{}/{}, {:.0f} s] {}: {}", finished_, cases_.size(),
                               lane.worker->task_seconds(), cases_[lane.index].id(),
                               lane.worker->progress_line());
        }
        return {};
    }

private:
    void start(Lane& lane, size_t index) {
        if (!lane.worker) {
            lane.worker = std::make_unique<Worker>(work_);
            lane.served = 0;
        }
        lane.index = index;
        lane.capture = std::make_unique<Capture>();
        lane.worker->start(index, *lane.capture, timeout_);
    }

    void attend(Lane& lane) {
        const std::optional<ExitStatus> status = lane.worker->attend();
        if (!status) return;
        CaseResult result = lane.capture->finish(cases_[lane.index], *status, lane.worker->task_seconds());
        lane.capture.reset();
        // After a driver's error, its context cannot be trusted either.
        if (*status == ExitStatus::broken) lane.worker.reset();
        const bool crashed = *status == ExitStatus::broken && result.diagnostics.all().back().code == "crash";
        if (crashed && lane.served > 0) {
            // On a CPU device, an earlier case may have damaged the process's memory.
            lane.earlier_crash = result.diagnostics.all().back();
            return start(lane, lane.index);
        }
        if (const auto crash = std::exchange(lane.earlier_crash, {}); crash && !crashed) {
            result.diagnostics.add(crash_not_repeated(*crash));
        }
        ++lane.served;
        ++finished_;
        if (!handle_(lane.index, std::move(result))) stopping_ = true;
    }

    const std::vector<TestCase>& cases_;
    Worker::Work work_;
    double timeout_;
    const CaseHandler& handle_;
    std::vector<Lane> lanes_;
    size_t next_ = 0;
    size_t finished_ = 0;
    bool stopping_ = false;
};

}  // namespace

void run_cases(const std::vector<TestCase>& cases, const RunSettings& settings, size_t jobs, Report& report,
               const CaseHandler& handle) {
    Pool pool(cases, settings, jobs, handle);
    while (interrupting_signal() == 0 && pool.advance()) report.progress(pool.progress_line());
}

}  // namespace clpipe
