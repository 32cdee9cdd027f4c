#pragma once

#include "capture/history.hpp"

namespace clpipe::capture {

/// How the recording came to its end.
enum class Ending {
    /// Calls that had not returned by then, and reads that had not been waited for, mean nothing.
    cut_short,
    /// The same, but it may have been killed because it hung.
    killed,
    succeeded,
    failed,
    /// A call that never returned is a suspect.
    crashed
};

/// Goes through the calls in their order, and keeps the state that the driver had. It reports what only a
/// host program can get wrong, at the spans of places.hpp. Failed calls are left in the history.
History follow_calls(const WholeTrace& whole, Ending ending, CapturedSources& sources, const AllowList& allow,
                     Diagnostics& found);

}  // namespace clpipe::capture
