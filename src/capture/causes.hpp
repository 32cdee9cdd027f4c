#pragma once

#include <optional>

#include "capture/seen_call.hpp"

// Why a call is wrong, from the state that it was made in. Each diagnostic is at the call, and its message is
// the bare cause. What the rules of `check` can tell about a launch or a size is left to them.

namespace clpipe::capture {

using Cause = std::optional<Diagnostic>;

/// A released object, objects of two contexts, a wrong wait list or a wrong pitch. These are mistakes even if
/// the driver lets them pass.
Cause misuse_in(const SeenCall& seen);

/// For a call that has failed or crashed.
Cause cause_of_failure(const SeenCall& seen, const History& history, CapturedSources& sources);

// `what` names the object, as in "the queue", and `use` is the call.
Diagnostic released_too_early(const std::string& what, const HostObject& object, SiteId use);
Diagnostic of_two_contexts(const std::string& what, const HostObject& object, const std::string& other_what,
                           const HostObject& other, SiteId use);
bool differ_in_context(const HostObject& a, const HostObject& b);

}  // namespace clpipe::capture
