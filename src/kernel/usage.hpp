#pragma once

#include "kernel/model.hpp"

namespace clpipe::reflection {

/// Fills in the usage and the image calls of `parameters`. A pointer that escapes keeps the usage
/// that it has on entry, which must be what its qualifiers allow.
void find_usage(const AccessModel& model, std::vector<Parameter>& parameters);

}  // namespace clpipe::reflection
