#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "isolate/interrupt.hpp"
#include "isolate/worker.hpp"

// Drivers crash and kernels hang, so commands keep them in worker processes, where that becomes a diagnostic
// and `ExitStatus::broken`. The calling process, the supervisor, never starts a driver or a thread, which is
// what makes it safe to fork. `Pool` deals out requests, `Worker` is the supervisor's handle on one process,
// and `Watch` is that process's end of the `Channel`.

namespace clpipe {

struct Task {
    Request request;
    /// The request's file, if the caller has read it already. Otherwise the worker does.
    std::shared_ptr<const Loaded> loaded;
    /// For the progress line; may be empty.
    std::string title;
};

/// Runs tasks in workers, each of which keeps its engine from task to task until one breaks it. While it
/// exists, signals are only noted, and the goldens that its runs have staged are kept.
///
/// With `take_turns`, all the workers check and build at once, but one at a time runs on each device, and
/// they share their inputs and references. While the device is the host's own cores, the others are stopped.
class Pool {
public:
    /// With no `options.work`, a task is `Engine::run`. The `jobs` workers are dealt out among so many
    /// `devices`.
    Pool(Report& report, WorkerOptions options, size_t jobs = 1, size_t devices = 1);
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool();

    /// Gets the index and the answer of each task as it ends. False starts no further task.
    using Handler = std::function<bool(size_t index, Answer answer)>;
    /// In each of these, a signal ends the running tasks with `interrupted`, and starts no others.
    void run(const std::vector<Task>& tasks, const Handler& handle);
    Outcome run(const Request& request, const std::shared_ptr<const Loaded>& loaded = nullptr);
    /// Workers that start from now on have the file, and need not read it again.
    void share(const Path& file, const std::shared_ptr<const Loaded>& loaded) { files_[file] = loaded; }

    /// For tasks that depend on earlier answers. The workers stay for the next call.
    struct Course {
        /// Is asked whenever a worker is free. The call ends when it gives nothing and no task is running. A
        /// worker keeps the device of its first task, so all the tasks for one `device` have to choose the
        /// same.
        std::function<std::optional<Task>(size_t device)> next;
        Handler handle;
        /// The progress line, given the task that has run for longest.
        std::function<std::string(const Task&, const Worker&)> progress;
    };
    void run(const Course& course);

private:
    struct Seat;

    void start(Seat& seat);
    void seat_task(Seat& seat, size_t index, Task task);
    std::optional<Answer> attend(Seat& seat);
    /// True while a worker has the cores to itself.
    bool pass_turn();
    Seat* next_in_turn(size_t first, size_t step);
    void excuse_waits(double seconds, bool are_cores_taken);
    const Path& staging_folder();

    InterruptScope interruptible_;
    Report& report_;
    WorkerOptions options_;
    size_t jobs_;
    size_t devices_;
    Path staging_;
    /// A worker has those that were here when it was forked.
    std::map<Path, std::shared_ptr<const Loaded>> files_;
    std::vector<Seat> seats_;
};

/// "[3/20, 5 s] a.yaml: pass 2 of 9, blur"; empty in a task's first second.
std::string progress_text(const Task& task, const Worker& worker, size_t finished, size_t tasks);

/// For a pool that takes turns: one for each core, but each of them costs a context on the device.
size_t default_builders();

/// Runs `work` in one worker. What it reports, throws or writes reaches `report` as it happens. It gets the
/// request with a folder for temporary files, may change the environment, and cannot change the caller's
/// memory.
ExitStatus supervise(Report& report, const Request& request,
                     const std::function<ExitStatus(const Request&, Watch&)>& work);

}  // namespace clpipe
