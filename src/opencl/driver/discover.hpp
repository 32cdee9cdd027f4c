#pragma once

#include <vector>

#include "opencl/driver/answers.hpp"
#include "opencl/driver/opencl.hpp"

namespace clpipe {

/// The two lists are parallel. The profiles lack image formats.
struct FoundDevices {
    std::vector<cl::Device> devices;
    std::vector<DeviceProfile> profiles;
};

/// Sorted by platform, since the loader's order changes from machine to machine.
FoundDevices discover_devices();
FoundDevices devices_in(const cl::Context& context);

std::vector<SupportedFormats> supported_formats(const cl::Context& context, const DeviceProfile& device);

}  // namespace clpipe
