#include "isolate/pool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <utility>

#include "base/parallel.hpp"
#include "opencl/remote.hpp"

namespace clpipe {
namespace {

/// Each worker gets its own copy of this function by forking, and so starts its own engine.
Watch::Work engine_work(const std::map<Path, std::shared_ptr<const Loaded>>& files) {
    return [&files, engine = static_cast<Engine*>(nullptr)](const Request& request, Watch& watch) mutable {
        if (engine == nullptr) engine = &watch.start_engine(request);
        const auto file = files.find(request.file);
        if (file == files.end() || !file->second) return engine->run(request);
        return request.surveys ? engine->survey(*file->second, request) : engine->run(*file->second, request);
    };
}

bool simulator_broke_down(const Answer& answer) {
    const std::vector<Diagnostic>& found = answer.outcome.diagnostics.all();
    return answer.crashed || (answer.outcome.record &&
                              std::ranges::count(found, Code("sanitizer-failed"), &Diagnostic::code) > 0);
}

Diagnostic crash_not_repeated(const Diagnostic& crash) {
    if (has_daemons()) {
        return warning("crash-not-repeated", crash.span, "this case crashed, but not in a fresh process")
            .note(crash.message)
            .help("PoCL-Remote's client can crash by itself when it shares busy cores with its daemons");
    }
    return warning("crash-not-repeated", crash.span,
                   "this case crashed after others had run in its process, but not in a fresh one")
        .note(crash.message)
        .help("this case or an earlier one may write out of bounds; --guard or --sanitize finds which");
}

}  // namespace

/// A place for a worker, and the task that it is at.
struct Pool::Seat {
    std::unique_ptr<Worker> worker;
    /// The worker has answered other requests.
    bool is_used = false;
    /// Absent while it is free.
    std::optional<size_t> index;
    Task task;
    /// The task is on its second try, after this.
    std::optional<Diagnostic> earlier_crash;
    /// What the first try found with the check that the second one leaves out.
    std::vector<Diagnostic> uninitialised;

    bool has_claim(Worker::Claim claim) const { return index && worker->claim() == claim; }
};

Pool::Pool(Report& report, WorkerOptions options, size_t jobs, size_t devices)
    : report_(report), options_(std::move(options)), jobs_(std::max(jobs, devices)), devices_(devices) {
    if (!options_.work) options_.work = engine_work(files_);
}

Pool::~Pool() {
    seats_.clear();
    std::error_code ignored;
    if (!staging_.empty()) std::filesystem::remove_all(staging_, ignored);
}

/// The supervisor owns it, so that it also goes away when a worker dies.
const Path& Pool::staging_folder() {
    if (!staging_.empty()) return staging_;
    const char* parent = std::getenv("TMPDIR");
    std::string pattern = Path(parent != nullptr ? parent : "/tmp") / "clpipe-XXXXXX";
    // Few runs write there. If the folder cannot be made, those that do will report it.
    std::ignore = mkdtemp(pattern.data());
    return staging_ = pattern;
}

void Pool::start(Seat& seat) {
    if (!seat.worker) {
        seat.worker = std::make_unique<Worker>(options_, report_);
        seat.is_used = false;
    }
    seat.worker->start(seat.task.request);
}

std::optional<Answer> Pool::attend(Seat& seat) {
    std::optional<Answer> answer =
        interrupting_signal() != 0 ? seat.worker->abandon(interruption()) : seat.worker->attend();
    if (!answer) return answer;
    Sanitize& sanitize = seat.task.request.sanitize;
    // A driver that has failed cannot be trusted, and the next task needs all of the sanitizer's checks.
    if (answer->outcome.status == ExitStatus::broken || sanitize == Sanitize::without_uninitialised)
        seat.worker.reset();
    if (sanitize == Sanitize::full && simulator_broke_down(*answer)) {
        if (!options_.captures) report_.inform("Oclgrind broke down; starting again with one check less\n");
        sanitize = Sanitize::without_uninitialised;
        std::ranges::copy_if(answer->outcome.diagnostics.all(), std::back_inserter(seat.uninitialised),
                             [](const Diagnostic& each) { return each.code == "sanitizer-uninitialized"; });
    } else if (answer->crashed &&
               (seat.is_used || (options_.captures && has_daemons() && !seat.earlier_crash))) {
        // On a CPU device, an earlier task may have damaged the process's memory. PoCL-Remote has a race of
        // its own.
        seat.earlier_crash = answer->outcome.diagnostics.all().back();
    } else {
        if (seat.earlier_crash && !answer->crashed)
            answer->outcome.diagnostics.add(crash_not_repeated(*seat.earlier_crash));
        seat.earlier_crash.reset();
        for (const Diagnostic& each : std::exchange(seat.uninitialised, {}))
            answer->outcome.add_failure(each);
        seat.is_used = true;
        return answer;
    }
    start(seat);
    return std::nullopt;
}

void Pool::seat_task(Seat& seat, size_t index, Task task) {
    files_.try_emplace(task.request.file, task.loaded);
    RunMode& mode = task.request.mode;
    if (mode.update_golden || mode.poison) mode.staging = staging_folder() / std::to_string(index);
    if (options_.take_turns) mode.kept = staging_folder() / "kept";
    seat.index = index;
    seat.task = std::move(task);
    start(seat);
}

/// Among every `step`-th seat: the one that holds the turn, or else the oldest task that waits.
Pool::Seat* Pool::next_in_turn(size_t first, size_t step) {
    using enum Worker::Claim;
    Seat* chosen = nullptr;
    for (size_t i = first; i < seats_.size(); i += step) {
        Seat& seat = seats_[i];
        const bool is_next = chosen == nullptr || (chosen->has_claim(waits) && seat.index < chosen->index);
        if (seat.has_claim(holds) || (seat.has_claim(waits) && is_next)) chosen = &seat;
    }
    return chosen;
}

bool Pool::pass_turn() {
    Seat* const first = next_in_turn(0, 1);
    const bool needs_cores = first != nullptr && first->worker->needs_cores();
    for (Seat& seat : seats_) {
        if (seat.worker) seat.worker->suspend(needs_cores && &seat != first);
    }
    // Devices that are the host's cores have one turn between them.
    for (size_t device = 0; device < devices_; ++device) {
        Seat* const chosen = needs_cores ? first : next_in_turn(device, devices_);
        if (chosen != nullptr && chosen->has_claim(Worker::Claim::waits)) chosen->worker->give_turn();
    }
    return needs_cores;
}

/// A time limit is meant for a run that has the machine to itself, so a clock stands still while its worker
/// waits, and is slower while it shares the cores.
void Pool::excuse_waits(double seconds, bool are_cores_taken) {
    using enum Worker::Claim;
    // Or an endless kernel would hold its seat for many times the limit.
    constexpr double most_slowdown = 4;
    const auto sharing = std::ranges::count_if(seats_, [](const Seat& seat) { return seat.has_claim(none); });
    const double slowdown = std::clamp(static_cast<double>(sharing), 1.0, most_slowdown);
    for (const Seat& seat : seats_) {
        if (!seat.index || seat.has_claim(holds)) continue;
        seat.worker->excuse(are_cores_taken || seat.has_claim(waits) ? seconds
                                                                     : seconds - seconds / slowdown);
    }
}

void Pool::run(const Course& course) {
    size_t started = 0;
    bool is_open = true;
    for (double before = host_clock(); true;) {
        for (Seat& seat : seats_) {
            if (std::optional<Answer> answer = seat.index ? attend(seat) : std::nullopt)
                is_open &= course.handle(*std::exchange(seat.index, {}), std::move(*answer));
        }
        // The supervisor keeps off the cores too, since choosing a task can take milliseconds.
        const bool are_cores_taken = options_.take_turns && pass_turn();
        for (size_t i = 0; i < jobs_ && is_open && !are_cores_taken && interrupting_signal() == 0; ++i) {
            if (i == seats_.size()) seats_.emplace_back();
            if (seats_[i].index) continue;
            std::optional<Task> task = course.next(i % devices_);
            if (!task && devices_ == 1) break;
            if (task) seat_task(seats_[i], started++, std::move(*task));
        }
        std::vector<const Worker*> busy;
        const Seat* oldest = nullptr;
        for (const Seat& seat : seats_) {
            if (!seat.index) continue;
            busy.push_back(seat.worker.get());
            if (oldest == nullptr || seat.index < oldest->index) oldest = &seat;
        }
        report_.progress(oldest != nullptr ? course.progress(oldest->task, *oldest->worker) : "");
        if (busy.empty()) return;
        Worker::wait_for_any(busy);
        const double now = host_clock();
        if (options_.take_turns) excuse_waits(now - std::exchange(before, now), are_cores_taken);
    }
}

void Pool::run(const std::vector<Task>& tasks, const Handler& handle) {
    for (const Task& task : tasks) share(task.request.file, task.loaded);
    size_t next = 0;
    size_t finished = 0;
    const auto progress = [&](const Task& task, const Worker& worker) {
        return progress_text(task, worker, finished, tasks.size());
    };
    run(Course{
        [&](size_t /*device*/) { return next < tasks.size() ? std::optional(tasks[next++]) : std::nullopt; },
        [&](size_t index, Answer answer) {
            ++finished;
            return handle(index, std::move(answer));
        },
        progress});
    seats_.clear();
}

Outcome Pool::run(const Request& request, const std::shared_ptr<const Loaded>& loaded) {
    Outcome outcome;
    run({{request, loaded}}, [&](size_t /*index*/, Answer answer) {
        outcome = std::move(answer.outcome);
        return true;
    });
    return outcome;
}

std::string progress_text(const Task& task, const Worker& worker, size_t finished, size_t tasks) {
    if (worker.seconds() < 1) return {};
    return (task.title.empty()
                ? fmt::format("[{:.0f} s] ", worker.seconds())
                : fmt::format("[{}/{}, {:.0f} s] {}: ", finished, tasks, worker.seconds(), task.title)) +
           worker.progress_line();
}

size_t default_builders() {
    constexpr size_t most = 16;
    return std::min<size_t>(core_count(), most);
}

ExitStatus supervise(Report& report, const Request& request,
                     const std::function<ExitStatus(const Request&, Watch&)>& work) {
    const auto as_outcome = [&](const Request& sent, Watch& watch) { return Outcome{work(sent, watch)}; };
    const Outcome outcome = Pool(report, {.work = as_outcome}).run(request);
    report.diagnose(outcome.diagnostics);
    return outcome.status;
}

}  // namespace clpipe
