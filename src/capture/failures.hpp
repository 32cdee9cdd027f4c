#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "capture/seen_call.hpp"

namespace clpipe::capture {

/// Sorts the failed calls of one process into mistakes, their consequences, and probing.
class FailureLog {
public:
    /// Whether the call has failed only because an earlier one did, or is a question to which no is an
    /// answer.
    bool needs_no_report(const SeenCall& seen);
    /// Puts a missing object down to the last failure to make one of its kind. False if there is none.
    bool blame_last(char kind, SiteId consequence);
    /// For a call that has failed, or that the program has crashed in.
    void add(const SeenCall& seen, std::optional<Diagnostic> cause);
    /// Notes that the program has tried again, if it has.
    void add_success(const SeenCall& seen);
    /// A program that has failed in the end was not just probing.
    std::vector<FailedCall> finish(bool ended_well) const;
    /// The last search for a device that found none, which may be why the program gave up.
    const std::optional<Remark>& missing_device() const { return missing_device_; }

private:
    struct Entry {
        FailedCall failure;
        Api function;
        /// The kernel of a launch.
        const HostObject* subject = nullptr;
        /// A program may try this to learn what the device can do.
        bool may_be_probe = false;
        bool is_harmless = false;
        uint64_t count = 0;
        bool was_retried = false;
        bool had_consequence = false;
    };

    Diagnostic without_known_cause(const TracedCall& call) const;

    std::vector<Entry> entries_;
    std::map<std::tuple<SiteId, int32_t, Code>, size_t> by_cause_;
    /// The last failure to make or to build each kind of object.
    std::map<char, size_t> last_missing_;
    std::vector<size_t> open_probes_;
    std::optional<Remark> missing_device_;
    std::pair<const TracedKernel*, SiteId> last_launch_;
};

}  // namespace clpipe::capture
