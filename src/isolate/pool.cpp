#include "isolate/pool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <utility>

namespace clpipe {
namespace {

/// Each worker gets its own copy of this function by forking, and so starts its own engine.
Watch::Work engine_work(const std::vector<Task>& tasks) {
    std::map<Path, std::shared_ptr<const Loaded>> files;
    for (const Task& task : tasks) files[task.request.file] = task.loaded;
    return [files, engine = static_cast<Engine*>(nullptr)](const Request& request, Watch& watch) mutable {
        if (engine == nullptr) engine = &watch.start_engine(request);
        const std::shared_ptr<const Loaded>& loaded = files.at(request.file);
        return loaded ? engine->run(*loaded, request) : engine->run(request);
    };
}

bool simulator_broke_down(const Answer& answer) {
    const std::vector<Diagnostic>& found = answer.outcome.diagnostics.all();
    return answer.crashed || (answer.outcome.record &&
                              std::ranges::count(found, Code("sanitizer-failed"), &Diagnostic::code) > 0);
}

Diagnostic crash_not_repeated(const Diagnostic& crash) {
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
    Request request;
    /// The task is on its second try, after this.
    std::optional<Diagnostic> earlier_crash;
    /// What the first try found with the check that the second one leaves out.
    std::vector<Diagnostic> uninitialised;
};

Pool::Pool(Report& report, WorkerOptions options, size_t jobs)
    : report_(report), options_(std::move(options)), jobs_(jobs) {}

Pool::~Pool() {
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
    seat.worker->start(seat.request);
}

std::optional<Answer> Pool::attend(Seat& seat) {
    std::optional<Answer> answer =
        interrupting_signal() != 0 ? seat.worker->abandon(interruption()) : seat.worker->attend();
    if (!answer) return answer;
    Sanitize& sanitize = seat.request.sanitize;
    // A driver that has failed cannot be trusted, and the next task needs all of the sanitizer's checks.
    if (answer->outcome.status == ExitStatus::broken || sanitize == Sanitize::without_uninitialised)
        seat.worker.reset();
    if (sanitize == Sanitize::full && simulator_broke_down(*answer)) {
        if (!options_.captures) report_.inform("Oclgrind broke down; starting again with one check less\n");
        sanitize = Sanitize::without_uninitialised;
        std::ranges::copy_if(answer->outcome.diagnostics.all(), std::back_inserter(seat.uninitialised),
                             [](const Diagnostic& each) { return each.code == "sanitizer-uninitialized"; });
    } else if (answer->crashed && seat.is_used) {
        // On a CPU device, an earlier task may have damaged the process's memory.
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

void Pool::run(const std::vector<Task>& tasks, const Handler& handle) {
    if (!options_.work) options_.work = engine_work(tasks);
    std::vector<Seat> seats(std::min(jobs_, tasks.size()));
    size_t next = 0;
    size_t finished = 0;
    while (true) {
        std::vector<const Worker*> busy;
        std::string progress;
        for (Seat& seat : seats) {
            if (std::optional<Answer> answer = seat.index ? attend(seat) : std::nullopt) {
                ++finished;
                if (!handle(*std::exchange(seat.index, {}), std::move(*answer)) || interrupting_signal() != 0)
                    next = tasks.size();
            }
            if (!seat.index && next < tasks.size()) {
                seat.request = tasks[*(seat.index = next++)].request;
                RunMode& mode = seat.request.mode;
                if (mode.update_golden || mode.poison)
                    mode.staging = staging_folder() / std::to_string(*seat.index);
                start(seat);
            }
            if (!seat.index) continue;
            busy.push_back(seat.worker.get());
            // The progress line shows the first task that has run for over a second.
            if (!progress.empty() || seat.worker->seconds() < 1) continue;
            const std::string& title = tasks[*seat.index].title;
            progress = title.empty() ? fmt::format("[{:.0f} s] ", seat.worker->seconds())
                                     : fmt::format("[{}/{}, {:.0f} s] {}: ", finished, tasks.size(),
                                                   seat.worker->seconds(), title);
            progress += seat.worker->progress_line();
        }
        report_.progress(progress);
        if (busy.empty()) return;
        Worker::wait_for_any(busy);
    }
}

Outcome Pool::run(const Request& request) {
    Outcome outcome;
    run({{request}}, [&](size_t /*index*/, Answer answer) {
        outcome = std::move(answer.outcome);
        return true;
    });
    return outcome;
}

ExitStatus supervise(Report& report, const Request& request,
                     const std::function<ExitStatus(const Request&, Watch&)>& work) {
    const auto as_outcome = [&](const Request& sent, Watch& watch) { return Outcome{work(sent, watch)}; };
    const Outcome outcome = Pool(report, {.work = as_outcome}).run(request);
    report.diagnose(outcome.diagnostics);
    return outcome.status;
}

}  // namespace clpipe
