#include "isolate/interrupt.hpp"

#include <unistd.h>

namespace clpipe {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

/// From now on, a call that waits fails with EINTR within two seconds. Otherwise a reader of the output who
/// has stopped reading would keep the process from ending.
void limit_waits(int /*signal*/) {
    struct sigaction action {};
    action.sa_handler = limit_waits;
    sigaction(SIGALRM, &action, nullptr);
    alarm(2);
}

void note(int signal) {
    noted_signal = signal;
    limit_waits(signal);
}

}  // namespace

InterruptScope::InterruptScope() {
    for (size_t i = 0; i < signals.size(); ++i) {
        sigaction(signals[i], nullptr, &earlier_[i]);
        // A shell makes its background jobs ignore Ctrl-C, and nohup does so for SIGHUP.
        if (earlier_[i].sa_handler == SIG_IGN) continue;
        struct sigaction action {};
        action.sa_handler = note;
        // A second signal ends the process, should it be stuck. But a terminal that closes sends two SIGHUPs.
        action.sa_flags = signals[i] == SIGHUP ? SA_RESTART : SA_RESETHAND | SA_RESTART;
        sigaction(signals[i], &action, nullptr);
    }
}

InterruptScope::~InterruptScope() {
    for (size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &earlier_[i], nullptr);
}

int interrupting_signal() {
    return noted_signal;
}

Diagnostic interruption() {
    const char* cause = noted_signal == SIGINT ? "Ctrl-C" : noted_signal == SIGHUP ? "SIGHUP" : "SIGTERM";
    return error("interrupted", {}, std::string("stopped by ") + cause).exits(ExitStatus::broken);
}

}  // namespace clpipe
