#pragma once

#include "kernel/ir.hpp"

// The passes over a kernel's IR, in the order in which they run. An analysis that needs every access,
// also those that depend on data, belongs before `prepare_for_bounds`.

namespace clpipe::reflection {

/// Folds constants, and removes the code that then never runs.
void simplify(KernelIr& ir);

/// Fills in the usage and the image calls of the parameters, and narrows `may_read_variables` and
/// `may_write_variables`. What escapes keeps the usage that it has on entry, so that must be the
/// most that is possible.
void find_usage(const KernelIr& ir, KernelInfo& kernel);

/// Slices the IR down to what decides whether an access happens and where, with the inputs that this
/// needs, and fills in each `Control`.
void prepare_for_bounds(KernelIr& ir);

}  // namespace clpipe::reflection
