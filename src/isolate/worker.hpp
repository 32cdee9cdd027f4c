#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "isolate/activity.hpp"
#include "isolate/channel.hpp"
#include "isolate/watch.hpp"

namespace clpipe {

/// A forked process that does numbered tasks, one after another. It knows what its parent knew when
/// it was forked, and it dies with this object or with its parent.
class Worker {
public:
    using Work = std::function<ExitStatus(uint64_t task, Watch&)>;

    /// The calling process must have no other thread and no driver.
    explicit Worker(const Work& work);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    /// `report` has to last until the task ends.
    void start(uint64_t task, Report& report, std::optional<double> timeout);
    /// Passes on what the task has reported, without waiting. Gives its status once it has ended.
    std::optional<ExitStatus> attend();
    /// Ends the process, and passes on what the task had left unsaid.
    void abandon();

    double task_seconds() const;
    std::string progress_line() const { return activity_.progress_line(); }

    /// Waits until one of `workers` has news or a signal comes, but only for a moment.
    static void wait_for_any(const std::vector<const Worker*>& workers);

private:
    using Clock = std::chrono::steady_clock;

    std::optional<ExitStatus> handle(const Json& message);
    void pass_on_streams();
    void restart_clock(std::optional<double> limit);
    /// Gives the status from `waitpid`.
    int end_process();

    std::shared_ptr<Progress> progress_;
    pid_t process_ = 0;
    Channel channel_;
    Descriptor standard_output_;
    Descriptor standard_error_;

    Report* report_ = nullptr;
    Activity activity_;
    Diagnostics deposited_;
    std::optional<double> task_limit_;
    std::optional<double> limit_;
    Clock::time_point task_start_;
    Clock::time_point clock_start_;
};

}  // namespace clpipe
