#pragma once

#include "opencl/queue/queues.hpp"

namespace clpipe {

/// A driver reports a kernel's fault at whichever call comes next. This adds to such a
/// `driver-error` what is known of its real cause: a failed event, or else the kernels in flight.
Diagnostic blame(Diagnostic problem, const Pipeline& pipeline, const Queues& queues,
                 const Progress& progress);

}  // namespace clpipe
