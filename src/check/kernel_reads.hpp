#pragma once

#include "check/rules.hpp"

namespace clpipe {

/// Where this launch reads what argument `i` held before it; nowhere when it may not read that.
/// It may cost two bounds analyses.
Span read_of_old_contents(const Pipeline& pipeline, const LaunchSite& site, size_t i);

}  // namespace clpipe
