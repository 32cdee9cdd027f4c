#include "isolate/interrupt.hpp"

namespace clpipe {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

}  // namespace

InterruptScope::InterruptScope() {
    for (size_t i = 0; i < signals.size(); ++i) {
        sigaction(signals[i], nullptr, &earlier_[i]);
        // A shell makes its background jobs ignore Ctrl-C, and nohup does so for SIGHUP.
        if (earlier_[i].sa_handler == SIG_IGN) continue;
        struct sigaction action {};
        action.sa_handler = [](int signal) { noted_signal = signal; };
        // A second signal ends the process, should it be stuck. But a terminal that closes sends two SIGHUPs.
        action.sa_flags = signals[i] == SIGHUP ? 0 : SA_RESETHAND | SA_RESTART;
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
