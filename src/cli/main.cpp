#include <csignal>
#include <cstdlib>

#include "cli/app.hpp"
#include "isolate/interrupt.hpp"

int main(int argc, char** argv) {
    // Makes a write past the limit on file sizes an error like any other.
    // It is blocked rather than ignored, because a driver's LLVM installs a handler for it.
    sigset_t file_too_large;
    sigemptyset(&file_too_large);
    sigaddset(&file_too_large, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &file_too_large, nullptr);
    // A parent that ignores this would keep us from learning how a worker ended.
    std::signal(SIGCHLD, SIG_DFL);
    const clpipe::ExitStatus status = clpipe::run_command_line({argv + 1, argv + argc});
    // A shell stops its script or loop only if the command died of the signal.
    if (const int signal = clpipe::interrupting_signal()) std::raise(signal);
    return static_cast<int>(status);
}
