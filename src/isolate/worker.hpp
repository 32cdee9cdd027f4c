#pragma once

#include <sys/types.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "isolate/activity.hpp"
#include "isolate/watch.hpp"
#include "report/transcript.hpp"

namespace clpipe {

/// What came of one request.
struct Answer {
    Outcome outcome;
    double seconds = 0;
    /// What the worker wrote to its two streams, if that was captured.
    std::string output;
    std::string errors;
    /// Its process ended by itself. The last diagnostic says how.
    bool crashed = false;
};

struct WorkerOptions {
    Watch::Work work;
    /// Keeps what a worker writes for the answer, rather than passing it on as it comes.
    bool captures = false;
    /// Seconds for each stage, where neither the request nor its file gives a limit.
    std::optional<double> default_timeout;
    /// For requests that time the device: the pool gives it to one worker at a time; see
    /// `Listener::take_turn`.
    bool take_turns = false;
    /// Gets the outcome so far; see `Listener::reached`. May be empty.
    std::function<void(const Outcome&)> reached;
};

/// A forked process that answers requests, one after another. It knows what its parent knew when it was
/// forked, and it dies with this object or with its parent.
class Worker {
public:
    /// The calling process must have no other thread and no driver.
    Worker(const WorkerOptions& options, Report& report);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    void start(const Request& request);
    /// Passes on what the worker has said, without waiting. Gives the answer once there is one.
    std::optional<Answer> attend();
    /// Ends the process, and gives what it had found so far with `cause` added.
    Answer abandon(const Diagnostic& cause);

    enum class Claim { none, waits, holds };
    /// On the device, in the current request.
    Claim claim() const { return claim_; }
    /// Its turn is one in which no other worker may run.
    bool needs_cores() const { return needs_cores_; }
    void give_turn();
    /// Stops or continues the process, with any compiler that it has started.
    void suspend(bool is_suspended);
    /// Takes that much off the time that counts towards its limit.
    void excuse(double seconds) { clock_start_ = std::min(clock_start_ + seconds, clock()); }

    double seconds() const { return clock() - request_start_; }
    std::string progress_line() const { return activity_.progress_line(); }

    /// Waits until one of `workers` has news or a signal comes, but only for a moment.
    static void wait_for_any(const std::vector<const Worker*>& workers);

private:
    /// Leaves out the time spent waiting for a slow reader of the output, which blocks the worker too.
    double clock() const { return host_clock() - report_.seconds_waited(); }
    /// True when the answer is complete.
    bool handle(const Json& message);
    void pass_on_streams();
    void restart_clock(std::optional<double> limit);
    Answer answer();
    /// Gives the status from `waitpid`.
    int end_process();

    const WorkerOptions& options_;
    Report& report_;
    std::shared_ptr<Progress> progress_;
    pid_t process_ = 0;
    Channel channel_;
    Descriptor output_pipe_;
    Descriptor error_pipe_;
    bool is_suspended_ = false;

    // Of the current request.
    Outcome outcome_;
    Activity activity_;
    /// A remote device is not answering, which is then what a timeout is put down to.
    std::optional<Diagnostic> silence_;
    Transcript output_;
    Transcript errors_;
    bool is_simulated_ = false;
    Claim claim_ = Claim::none;
    bool needs_cores_ = false;
    std::optional<double> request_limit_;
    std::optional<double> limit_;
    double request_start_ = 0;
    double clock_start_ = 0;
};

}  // namespace clpipe
