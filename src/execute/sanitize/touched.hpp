#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "execute/observer.hpp"
#include "execute/sanitize/oclgrind_log.hpp"

namespace clpipe {

/// The launch that log entries came from.
struct SanitizedLaunch {
    const Launch& launch;
    ObservedRun& run;

    const KernelInfo& kernel() const { return *run.pipeline().kernels[launch.kernel].info; }
    const Program& program() const {
        return run.pipeline().programs[run.pipeline().kernels[launch.kernel].program];
    }
    /// In the kernel's source; the kernel's name if the log has no line.
    Span place_of(const LoggedAccess& access) const;
};

/// The buffer, image or variable that a log entry is about.
struct Touched {
    /// Empty when not known.
    std::string name;
    /// For a message: "out[3]", "the image 'photo'", "the local memory 'tile'" or "private memory".
    std::string phrase;
    /// Null for a variable.
    const Resource* resource = nullptr;
    bool is_null_pointer = false;
};

/// The log has only an address. That tells the buffers apart, since their addresses can be asked for.
/// Anything else goes by the name in the source at the place of the access.
Touched touched_by(const LogEntry& entry, const SanitizedLaunch& from);

}  // namespace clpipe
