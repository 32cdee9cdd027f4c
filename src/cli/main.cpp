#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/app.hpp"
#include "isolate/interrupt.hpp"

namespace {

void prepare_process() {
    // A closed standard stream would lend its number to the next socket or file. Writing to these still
    // fails.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    }
    // A write to a closed pipe, or past the limit on file sizes, becomes an error like any other. They are
    // blocked rather than ignored, because a driver's LLVM installs handlers for them.
    sigset_t failed_writes;
    sigemptyset(&failed_writes);
    sigaddset(&failed_writes, SIGPIPE);
    sigaddset(&failed_writes, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &failed_writes, nullptr);
    // A parent that ignores this would keep us from learning how a worker ended.
    std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace

int main(int argc, char** argv) {
    prepare_process();
    const clpipe::ExitStatus status = clpipe::run_command_line({argv + 1, argv + argc});
    // A shell stops its script or loop only if the command died of the signal.
    if (const int signal = clpipe::interrupting_signal()) std::raise(signal);
    return static_cast<int>(status);
}
