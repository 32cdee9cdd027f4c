#pragma once

#include <cstdint>

#include "execute/sanitize/touched.hpp"

namespace clpipe {

/// A log entry in the user's terms.
struct SanitizerFinding {
    Diagnostic diagnostic;
    /// Equal for findings that differ only in their work-items and elements.
    uint64_t cause = 0;
    /// A race that no barrier can cure. It is the one to show of several with one cause.
    bool crosses_groups = false;
};

SanitizerFinding finding_of(const LogEntry& entry, const Touched& touched, const SanitizedLaunch& from);

}  // namespace clpipe
