#include "isolate/interrupt.hpp"

namespace clpipe {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

void catch_once(int number, struct sigaction& earlier) {
    sigaction(number, nullptr, &earlier);
    // A shell makes its background jobs ignore Ctrl-C.
    if (earlier.sa_handler == SIG_IGN) return;
    struct sigaction action {};
    action.sa_handler = [](int signal) { noted_signal = signal; };
    // A second signal ends the process, should it be stuck writing to a pipe.
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(number, &action, nullptr);
}

}  // namespace

InterruptScope::InterruptScope() {
    catch_once(SIGINT, earlier_interrupt_);
    catch_once(SIGTERM, earlier_terminate_);
}

InterruptScope::~InterruptScope() {
    sigaction(SIGINT, &earlier_interrupt_, nullptr);
    sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

int interrupting_signal() {
    return noted_signal;
}

Diagnostic interruption() {
    const char* cause = noted_signal == SIGINT ? "Ctrl-C" : "SIGTERM";
    return error("interrupted", {}, std::string("stopped by ") + cause).exits(ExitStatus::broken);
}

}  // namespace clpipe
