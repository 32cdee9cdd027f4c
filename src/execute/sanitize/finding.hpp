#pragma once

#include <optional>

#include "execute/observer.hpp"
#include "execute/sanitize/oclgrind.hpp"

namespace clpipe {

/// The launch that log entries came from.
struct SanitizedLaunch {
    const Pipeline& pipeline;
    const Launch& launch;
    ObservedRun& memory;
};

struct SanitizerFinding {
    Diagnostic diagnostic;
    /// The name of the memory, if known. SanitizerFindings that differ only in the element are repeats.
    std::string memory;
    /// Oclgrind also takes what a stray or early read gave for uninitialised, so this may be an echo.
    bool may_be_echo = false;
};

/// Nothing for a false alarm.
std::optional<SanitizerFinding> interpret(const LogEntry& entry, const SanitizedLaunch& from);

}  // namespace clpipe
