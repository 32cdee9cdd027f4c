#pragma once

#include <vector>

#include "base/source.hpp"
#include "device/profile.hpp"

namespace clpipe {

/// The devices in the output of clinfo, with or without `--raw`; never empty.
std::vector<DeviceProfile> parse_clinfo(const SourcePtr& file);

}  // namespace clpipe
