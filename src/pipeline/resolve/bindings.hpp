#pragma once

#include "pipeline/resolve/resolver.hpp"

namespace clpipe {

/// Fills in the bindings of `run`, and adds every mistake in them to `problems`.
void bind_arguments(const RunDecl& declaration, const KernelInfo& kernel, const Step& step,
                    Resolver& resolver, RunStep& run, Diagnostics& problems);

}  // namespace clpipe
