#include "isolate/worker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "isolate/worker_side.hpp"

namespace clpipe {
namespace {

/// Timeouts and the progress line are this precise.
constexpr int tick_milliseconds = 50;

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
    return {new (memory) Progress(), [](Progress* progress) { munmap(progress, sizeof(Progress)); }};
}

void become_worker(pid_t parent, const Descriptor& output, const Descriptor& errors) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    // Ctrl-C reaches the whole process group, and the parent decides what becomes of it.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_DFL);
    dup2(output.number(), STDOUT_FILENO);
    dup2(errors.number(), STDERR_FILENO);
    // Some drivers print through stdio, and a crash would take the buffer with it.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
}

/// One read empties a pipe, and lets no endless printf keep the supervisor from its clock.
std::string read_available(Descriptor& pipe) {
    if (!pipe) return {};
    static std::array<char, size_t{1} << 20U> block;
    const ssize_t count = read(pipe.number(), block.data(), block.size());
    if (count == 0) pipe = Descriptor();
    return count > 0 ? std::string(block.data(), count) : "";
}

std::string ending_text(int wait_status) {
    if (!WIFSIGNALED(wait_status)) return fmt::format("exit status {}", WEXITSTATUS(wait_status));
    const int number = WTERMSIG(wait_status);
    return fmt::format("signal {} ({}){}", number, strsignal(number),
                       number == SIGKILL ? ", which the system sends when memory runs out" : "");
}

double seconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Worker::Worker(const Work& work) : progress_(shared_progress()) {
    Connection messages = connect_sockets();
    Connection output = connect_pipe();
    Connection errors = connect_pipe();
    const pid_t parent = getpid();
    std::fflush(nullptr);
    process_ = fork();
    require_of_system(process_ >= 0);
    if (process_ == 0) {
        become_worker(parent, output.child, errors.child);
        serve_tasks(Channel(std::move(messages.child)), *progress_, work);
    }
    channel_ = Channel(std::move(messages.parent));
    standard_output_ = std::move(output.parent);
    standard_error_ = std::move(errors.parent);
}

Worker::~Worker() {
    end_process();
}

void Worker::start(uint64_t task, Report& report, std::optional<double> timeout) {
    report_ = &report;
    activity_ = Activity();
    deposited_ = {};
    task_limit_ = timeout;
    restart_clock(timeout);
    task_start_ = clock_start_;
    channel_.send({{"task", task}, {"json", report.wants_json()}});
}

std::optional<ExitStatus> Worker::attend() {
    while (const std::optional<Json> message = channel_.receive(false)) {
        pass_on_streams();
        if (const auto status = handle(*message)) return status;
    }
    pass_on_streams();
    if (!channel_.is_open()) {
        const std::string ending = ending_text(end_process());
        abandon();
        return report_->refuse(activity_.crashed(ending));
    }
    if (!limit_ || seconds_since(clock_start_) < *limit_) return std::nullopt;
    abandon();
    return report_->refuse(activity_.timed_out(*limit_));
}

void Worker::abandon() {
    end_process();
    pass_on_streams();
    report_->diagnose(std::exchange(deposited_, {}));
}

std::optional<ExitStatus> Worker::handle(const Json& message) {
    const auto text = [&] { return message[1].get<std::string>(); };
    const auto kind = message[0].get<Message>();
    switch (kind) {
        case Message::diagnose:
            deposited_ = {};
            report_->diagnose(unpack_diagnostics(message[1]));
            break;
        case Message::print: report_->print(text()); break;
        case Message::inform: report_->inform(text()); break;
        case Message::set: report_->set(text(), message[2]); break;
        case Message::doing: activity_ = Activity(text(), unpack_span(message[2])); break;
        case Message::executing: activity_ = Activity(message[1], *progress_); break;
        case Message::deposit: deposited_.add(unpack_diagnostic(message[1])); break;
        case Message::limit:
            restart_clock(message[1].is_null() ? task_limit_ : message[1].get<double>());
            break;
        case Message::done: return message[1].get<ExitStatus>();
    }
    const bool awaits_answer = kind == Message::diagnose || kind == Message::print || kind == Message::inform;
    if (awaits_answer) channel_.send(nullptr);
    return std::nullopt;
}

void Worker::pass_on_streams() {
    if (const std::string text = read_available(standard_output_); !text.empty()) report_->output(text);
    if (const std::string text = read_available(standard_error_); !text.empty()) report_->inform(text);
}

void Worker::restart_clock(std::optional<double> limit) {
    limit_ = limit;
    clock_start_ = Clock::now();
}

double Worker::task_seconds() const {
    return seconds_since(task_start_);
}

int Worker::end_process() {
    if (process_ <= 0) return 0;
    // An endless kernel leaves no gentler way, and unloading a driver in good order is slow.
    kill(process_, SIGKILL);
    int status = 0;
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    return status;
}

void Worker::wait_for_any(const std::vector<const Worker*>& workers) {
    std::vector<pollfd> watched;
    for (const Worker* worker : workers) {
        for (const int descriptor : {worker->channel_.descriptor(), worker->standard_output_.number(),
                                     worker->standard_error_.number()}) {
            watched.push_back({descriptor, POLLIN, 0});
        }
    }
    poll(watched.data(), watched.size(), tick_milliseconds);
}

}  // namespace clpipe
