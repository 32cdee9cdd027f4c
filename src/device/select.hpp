#pragma once

#include <span>
#include <string_view>

#include "device/profile.hpp"

namespace clpipe {

/// The index of the device that `selector` names: its index, its type, or part of its name or of its
/// platform's, in either case. Empty picks the first GPU, or else the first device. Fails with
/// `ExitStatus::no_device` and a list of what there is.
size_t select_device(std::span<const DeviceProfile> devices, std::string_view selector);

}  // namespace clpipe
