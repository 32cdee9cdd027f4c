#pragma once

#include <string>
#include <vector>

#include "capture/draft.hpp"

namespace clpipe::capture {

/// Applies the rules of `validate` to what the program did, on its own devices and on `profiles`. Then it
/// reports the failed calls, with the finding of a rule as the cause where one fits. The results are at the
/// spans of places.hpp.
void apply_rules(const History& history, const KernelChoice& chosen,
                 const std::vector<DeviceProfile>& profiles, const AllowList& allow, Diagnostics& found);

}  // namespace clpipe::capture
