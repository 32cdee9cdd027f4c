#include "opencl/driver/discover.hpp"

#include <algorithm>

#include "base/words.hpp"

namespace clpipe {
namespace {

DeviceProfile live_profile(const cl::Platform& platform, const cl::Device& device) {
    return profile_from_answers([&](uint32_t code) -> std::optional<std::string> {
        if (code == CL_PLATFORM_NAME) return platform.getInfo<CL_PLATFORM_NAME>();
        if (code == CL_PLATFORM_VERSION) return platform.getInfo<CL_PLATFORM_VERSION>();
        size_t size = 0;
        if (clGetDeviceInfo(device(), code, 0, nullptr, &size) != CL_SUCCESS) return std::nullopt;
        std::string bytes(size, '\0');
        if (size > 0 && clGetDeviceInfo(device(), code, size, bytes.data(), nullptr) != CL_SUCCESS)
            return std::nullopt;
        return bytes;
    });
}

std::vector<cl::Platform> sorted_platforms() {
    std::vector<cl::Platform> platforms;
    try {
        cl::Platform::get(&platforms);
    } catch (const cl::Error& cause) {
        if (cause.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
    }
    // Names also happen to put PoCL ahead of rusticl, whose CPU device is far less complete.
    std::ranges::stable_sort(platforms, {}, [](const cl::Platform& platform) {
        return lower_case(platform.getInfo<CL_PLATFORM_NAME>() + platform.getInfo<CL_PLATFORM_VERSION>());
    });
    return platforms;
}

std::vector<cl::Device> devices_of(const cl::Platform& platform) {
    std::vector<cl::Device> devices;
    try {
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    } catch (const cl::Error& cause) {
        if (cause.err() != CL_DEVICE_NOT_FOUND) throw;
    }
    return devices;
}

}  // namespace

FoundDevices discover_devices() {
    FoundDevices found;
    for (const cl::Platform& platform : sorted_platforms()) {
        for (const cl::Device& device : devices_of(platform)) {
            found.devices.push_back(device);
            found.profiles.push_back(live_profile(platform, device));
        }
    }
    return found;
}

FoundDevices devices_in(const cl::Context& context) {
    FoundDevices found{context.getInfo<CL_CONTEXT_DEVICES>()};
    for (const cl::Device& device : found.devices)
        found.profiles.push_back(live_profile(cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()), device));
    return found;
}

std::vector<SupportedFormats> supported_formats(const cl::Context& context, const DeviceProfile& device) {
    return formats_from_answers(device, [&](cl_mem_object_type type, cl_mem_flags flags) {
        std::vector<cl::ImageFormat> listed;
        context.getSupportedImageFormats(flags, type, &listed);
        return std::vector<cl_image_format>(listed.begin(), listed.end());
    });
}

}  // namespace clpipe
