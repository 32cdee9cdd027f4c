#pragma once

#include <string>

#include "report/report.hpp"

namespace clpipe {

/// The `devices` command: lists the live devices, or only the one that `selector` picks.
/// With `as_profile` it prints that device, or else the default one, as a profile.
ExitStatus show_devices(const std::string& selector, bool as_profile, Report& report);

}  // namespace clpipe
