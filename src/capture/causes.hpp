#pragma once

#include <optional>

#include "capture/seen_call.hpp"

// Why a call is wrong, from the state that it was made in. Each diagnostic is at the call, and its message is
// the bare cause. What the rules of `check` can tell about a launch or a size is left to them.

namespace clpipe::capture {

// These are mistakes even if the driver lets them pass.

/// A released object, objects of two contexts, a wrong wait list or a wrong pitch.
std::optional<Diagnostic> misuse_in(const SeenCall& seen);
std::optional<Diagnostic> misfitting_argument(const TracedKernel& kernel, size_t index,
                                              const TracedArgument& argument);
/// An argument that has been released since it was set, or that is mapped.
std::optional<Diagnostic> unavailable_argument(const TracedKernel& kernel, SiteId launch);

/// For a call that has failed or crashed.
std::optional<Diagnostic> cause_of_failure(const SeenCall& seen, const History& history,
                                           CapturedSources& sources);

/// A warning if the size of a buffer of structs is no multiple of the kernel's struct.
std::optional<Diagnostic> misfitting_struct(const Operation& launch);
/// Notes each argument that would have the right number of elements if they were smaller.
void note_smaller_elements(const Operation& launch, Diagnostic& out_of_bounds);

}  // namespace clpipe::capture
