#pragma once

#include "capture/causes.hpp"

// What is wrong with the arguments that a host gives a kernel, whether or not the driver notices.

namespace clpipe::capture {

Cause misfitting_argument(const TracedKernel& kernel, size_t index, const TracedArgument& argument);
/// One that has been released since it was set, or that is mapped.
Cause unavailable_argument(const TracedKernel& kernel, SiteId launch);

/// A warning if the size of a buffer of structs is no multiple of the kernel's struct.
Cause misfitting_struct(const Operation& launch);
/// Notes each argument that would have the right number of elements if they were smaller.
void note_smaller_elements(const Operation& launch, Diagnostic& out_of_bounds);

}  // namespace clpipe::capture
