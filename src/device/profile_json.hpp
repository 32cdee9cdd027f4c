#pragma once

#include <vector>

#include "base/source.hpp"
#include "device/profile.hpp"

namespace clpipe {

/// The devices in a document that `export_profiles` wrote; never empty.
std::vector<DeviceProfile> parse_profile_json(const SourcePtr& file);

}  // namespace clpipe
