#pragma once

#include <array>
#include <csignal>

#include "base/diagnostic.hpp"

namespace clpipe {

/// While one exists, Ctrl-C, SIGTERM and SIGHUP are only noted, so that a supervisor can end its workers,
/// remove its temporary files and finish its reports.
class InterruptScope {
public:
    InterruptScope();
    InterruptScope(const InterruptScope&) = delete;
    InterruptScope& operator=(const InterruptScope&) = delete;
    ~InterruptScope();

private:
    static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};
    std::array<struct sigaction, signals.size()> earlier_{};
};

/// The signal that was noted, or 0.
int interrupting_signal();

Diagnostic interruption();

}  // namespace clpipe
