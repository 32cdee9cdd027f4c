#pragma once

#include <csignal>

#include "base/diagnostic.hpp"

namespace clpipe {

/// While one exists, Ctrl-C and SIGTERM are only noted, so that a supervisor can end its workers
/// and finish its reports.
class InterruptScope {
public:
    InterruptScope();
    InterruptScope(const InterruptScope&) = delete;
    InterruptScope& operator=(const InterruptScope&) = delete;
    ~InterruptScope();

private:
    struct sigaction earlier_interrupt_ {};
    struct sigaction earlier_terminate_ {};
};

/// The signal that was noted, or 0.
int interrupting_signal();
Diagnostic interruption();

}  // namespace clpipe
