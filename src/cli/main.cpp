#include <csignal>
#include <cstdlib>

#include "cli/app.hpp"
#include "job/interrupt.hpp"

int main(int argc, char** argv) {
    // Makes a write past the limit on file sizes an error like any other.
    std::signal(SIGXFSZ, SIG_IGN);
    // A parent that ignores this would keep us from learning how a worker ended.
    std::signal(SIGCHLD, SIG_DFL);
    const clpipe::ExitStatus status = clpipe::run_command_line({argv + 1, argv + argc});
    // A shell stops its script or loop only if the command died of the signal.
    if (const int signal = clpipe::interrupting_signal()) std::raise(signal);
    return static_cast<int>(status);
}
