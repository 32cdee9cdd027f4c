#pragma once

#include "kernel/model.hpp"

namespace clpipe::reflection {

/// Fills in the usage and the image calls of the parameters, and narrows `may_read_variables` and
/// `may_write_variables`. What escapes keeps the usage that it has on entry, so that must be the
/// most that is possible.
void find_usage(const AccessModel& model, KernelInfo& kernel);

}  // namespace clpipe::reflection
