#include "isolate/worker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/subprocess.hpp"
#include "isolate/wire.hpp"
#include "opencl/remote.hpp"

namespace clpipe {
namespace {

/// Timeouts and the progress line are this precise.
constexpr int tick_milliseconds = 50;
/// Of each stream, so that the reports of a large suite stay small enough for a CI service.
constexpr size_t most_captured_bytes = size_t{256} << 10U;

void require_of_system(bool succeeded) {
    if (succeeded) return;
    fail(error("cannot-start-worker", {},
               "cannot start a worker process: " + std::generic_category().message(errno))
             .help("lower --jobs, or raise the limits on processes and open files that `ulimit -a` shows")
             .exits(ExitStatus::broken));
}

struct Connection {
    Descriptor parent;
    Descriptor child;
};

Connection connect_sockets() {
    std::array<int, 2> ends{};
    require_of_system(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Connection connect_pipe() {
    std::array<int, 2> ends{};
    require_of_system(pipe2(ends.data(), O_CLOEXEC) == 0);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::shared_ptr<Progress> shared_progress() {
    void* memory = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require_of_system(memory != MAP_FAILED);
    // A constructor would touch every page, and most runs use few.
    return {static_cast<Progress*>(memory), [](Progress* progress) { munmap(progress, sizeof(Progress)); }};
}

void become_worker(pid_t parent, const Descriptor& output, const Descriptor& errors) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    // These reach the whole process group, and the parent decides what becomes of them.
    std::signal(SIGHUP, SIG_IGN);
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_DFL);
    dup2(output.number(), STDOUT_FILENO);
    dup2(errors.number(), STDERR_FILENO);
    prepare_worker_for_daemons();
    // Some drivers print through stdio, and a crash would take the buffer with it.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    // Each file that a run appends to stays open.
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

/// Reads only once, so that an endless printf cannot keep the supervisor from checking the timeout. The
/// block is large enough to empty a pipe.
std::string read_available(Descriptor& pipe) {
    if (!pipe) return {};
    static std::array<char, size_t{1} << 20U> block;
    const ssize_t count = read(pipe.number(), block.data(), block.size());
    if (count == 0) pipe = Descriptor();
    return count > 0 ? std::string(block.data(), count) : "";
}

}  // namespace

Worker::Worker(const WorkerOptions& options, Report& report)
    : options_(options), report_(report), progress_(shared_progress()) {
    Connection messages = connect_sockets();
    Connection output = connect_pipe();
    Connection errors = connect_pipe();
    const pid_t parent = getpid();
    std::fflush(nullptr);
    process_ = fork();
    require_of_system(process_ >= 0);
    // A group of its own lets `suspend` reach its children. Both sides ask, since either may run first.
    if (options.take_turns) setpgid(process_, process_);
    if (process_ == 0) {
        become_worker(parent, output.child, errors.child);
        Watch(Channel(std::move(messages.child)), *progress_, report.wants_json()).serve(options.work);
    }
    channel_ = Channel(std::move(messages.parent));
    output_pipe_ = std::move(output.parent);
    error_pipe_ = std::move(errors.parent);
}

Worker::~Worker() {
    end_process();
}

void Worker::start(const Request& request) {
    outcome_ = {};
    activity_ = Activity();
    output_ = errors_ = Transcript(most_captured_bytes);
    is_simulated_ = request.sanitize != Sanitize::off;
    request_limit_ = request.timeout ? request.timeout : options_.default_timeout;
    restart_clock(request_limit_);
    request_start_ = clock_start_;
    channel_.send(request);
}

std::optional<Answer> Worker::attend() {
    while (const std::optional<Json> message = channel_.receive(false)) {
        pass_on_streams();
        if (handle(*message)) return answer();
    }
    pass_on_streams();
    if (!channel_.is_open()) {
        Answer crash = abandon(activity_.crashed(ending_text(end_process()), is_simulated_));
        // Or the simulator would be blamed, and tried again.
        crash.crashed = !is_simulated_ || !progress_->in_host_function;
        return crash;
    }
    if (!options_.captures && report_.has_lost_reader()) {
        // As with `clpipe run | head`: the run ends, with no message.
        end_process();
        outcome_.status = ExitStatus::broken;
        return answer();
    }
    if (limit_ && clock() - clock_start_ >= *limit_)
        return abandon(silence_.value_or(activity_.timed_out(*limit_)));
    return std::nullopt;
}

Answer Worker::abandon(const Diagnostic& cause) {
    end_process();
    pass_on_streams();
    outcome_.add_failure(cause);
    return answer();
}

void Worker::give_turn() {
    claim_ = Claim::holds;
    channel_.send(nullptr);
}

void Worker::suspend(bool is_suspended) {
    if (process_ > 0 && std::exchange(is_suspended_, is_suspended) != is_suspended)
        kill(-process_, is_suspended ? SIGSTOP : SIGCONT);
}

Answer Worker::answer() {
    claim_ = Claim::none;
    return {std::move(outcome_), seconds(), output_.text(), errors_.text()};
}

bool Worker::handle(const Json& message) {
    const auto text = [&] { return message[1].get<std::string>(); };
    const auto kind = message[0].get<Message>();
    silence_.reset();
    switch (kind) {
        case Message::diagnose:
            // These include what `found` has sent, which a later crash must not show again.
            outcome_.diagnostics = {};
            report_.diagnose(message[1].get<Diagnostics>());
            break;
        case Message::print: report_.print(text()); break;
        case Message::inform: report_.inform(text()); break;
        case Message::set: report_.set(text(), message[2]); return false;
        case Message::doing: activity_ = Activity(text(), message[2].get<Span>()); return false;
        case Message::executing: activity_ = Activity(message[1], *progress_); return false;
        case Message::limit:
            restart_clock(message[1].is_null() ? request_limit_ : message[1].get<double>());
            return false;
        case Message::reached:
            outcome_ = message[1].get<Outcome>();
            if (options_.reached) options_.reached(outcome_);
            break;
        case Message::turn:
            if (!options_.take_turns) break;
            claim_ = Claim::waits;
            needs_cores_ = message[1].get<bool>();
            return false;
        case Message::found: outcome_.diagnostics.add(message[1].get<Diagnostic>()); return false;
        case Message::stalled:
            silence_ = activity_.locate(message[1].get<Diagnostic>());
            if (!message[2].get<bool>()) return false;
            end_process();
            // The run may have said so itself, and then gone on to wait for its other devices.
            if (!outcome_.has_lost_device()) outcome_.diagnostics.add(*silence_);
            outcome_.status = ExitStatus::broken;
            return true;
        case Message::done: outcome_ = message[1].get<Outcome>(); return true;
    }
    // The worker waits until these have been shown.
    channel_.send(nullptr);
    return false;
}

void Worker::pass_on_streams() {
    const std::string output = read_available(output_pipe_);
    const std::string errors = read_available(error_pipe_);
    options_.captures ? output_.append(output) : report_.output(output);
    options_.captures ? errors_.append(errors) : report_.inform(errors);
}

void Worker::restart_clock(std::optional<double> limit) {
    limit_ = limit;
    clock_start_ = clock();
}

int Worker::end_process() {
    if (process_ <= 0) return 0;
    // Only this stops an endless kernel, and it is faster than unloading a driver.
    kill(process_, SIGKILL);
    if (options_.take_turns) kill(-process_, SIGKILL);
    int status = 0;
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    return status;
}

void Worker::wait_for_any(const std::vector<const Worker*>& workers) {
    std::vector<pollfd> watched;
    for (const Worker* worker : workers) {
        for (const int descriptor :
             {worker->channel_.descriptor(), worker->output_pipe_.number(), worker->error_pipe_.number()}) {
            watched.push_back({descriptor, POLLIN, 0});
        }
    }
    poll(watched.data(), watched.size(), tick_milliseconds);
}

}  // namespace clpipe
