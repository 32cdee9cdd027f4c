#pragma once

#include "capture/seen_call.hpp"

namespace clpipe::capture {

/// Adds what an enqueue does to memory, and keeps the mappings. Gives the command's own operation, or null.
const Operation* add_operations(const SeenCall& seen, History& history);

/// Adds the first contents of `memory`, or that the driver has refused it.
void add_creation(const SeenCall& seen, const TracedMemory& memory, History& history);

}  // namespace clpipe::capture
