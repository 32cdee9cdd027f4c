#include "opencl/driver/discover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

/// Nothing when the device is too old to know the property.
template <typename Item>
std::optional<std::vector<Item>> device_items(cl_device_id device, cl_device_info code) {
    size_t bytes = 0;
    if (clGetDeviceInfo(device, code, 0, nullptr, &bytes) != CL_SUCCESS) return std::nullopt;
    std::vector<Item> items(divide_up(bytes, sizeof(Item)));
    if (bytes > 0 && clGetDeviceInfo(device, code, bytes, items.data(), nullptr) != CL_SUCCESS) {
        return std::nullopt;
    }
    return items;
}

template <typename Number>
std::optional<uint64_t> device_number(cl_device_id device, cl_device_info code) {
    Number number = 0;
    if (clGetDeviceInfo(device, code, sizeof number, &number, nullptr) != CL_SUCCESS) return std::nullopt;
    return number;
}

std::string device_type_name(uint64_t type) {
    if ((type & CL_DEVICE_TYPE_CPU) != 0) return "cpu";
    if ((type & CL_DEVICE_TYPE_GPU) != 0) return "gpu";
    return (type & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? "accelerator" : "custom";
}

std::string named_version_words(const std::vector<cl_name_version>& items, cl_device_info code) {
    std::vector<std::string> words;
    words.reserve(items.size());
    for (const cl_name_version& item : items) {
        words.push_back(
            code == CL_DEVICE_OPENCL_C_ALL_VERSIONS
                ? fmt::format("{}.{}", CL_VERSION_MAJOR(item.version), CL_VERSION_MINOR(item.version))
                : std::string(item.name, strnlen(item.name, sizeof item.name)));
    }
    return fmt::format("{}", fmt::join(words, " "));
}

std::optional<Property> ask_device(cl_device_id device, const PropertyQuery& query) {
    using Kind = PropertyQuery::Kind;
    switch (query.kind) {
        case Kind::uint32: return device_number<cl_uint>(device, query.code);
        case Kind::uint64: return device_number<cl_ulong>(device, query.code);
        case Kind::size: return device_number<size_t>(device, query.code);
        case Kind::flag:
            if (const auto flag = device_number<cl_bool>(device, query.code)) return *flag != 0;
            break;
        case Kind::device_type:
            if (const auto type = device_number<cl_ulong>(device, query.code)) return device_type_name(*type);
            break;
        case Kind::sizes:
            if (const auto sizes = device_items<size_t>(device, query.code)) {
                return std::vector<uint64_t>(sizes->begin(), sizes->end());
            }
            break;
        case Kind::text:
            if (auto text = device_items<char>(device, query.code)) {
                text->push_back('\0');
                return std::string(trimmed(text->data()));
            }
            break;
        case Kind::named_versions:
            if (const auto items = device_items<cl_name_version>(device, query.code)) {
                return named_version_words(*items, query.code);
            }
    }
    return std::nullopt;
}

DeviceProfile live_profile(const cl::Platform& platform, const cl::Device& device) {
    DeviceProfile profile;
    profile.name = trimmed(device.getInfo<CL_DEVICE_NAME>());
    profile.properties["platform_name"] = platform.getInfo<CL_PLATFORM_NAME>();
    profile.properties["platform_version"] = platform.getInfo<CL_PLATFORM_VERSION>();
    for (const PropertyQuery& query : property_queries()) {
        if (query.code == 0) continue;
        if (auto value = ask_device(device(), query))
            profile.properties.emplace(query.name, std::move(*value));
    }
    return profile;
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

/// Leaves out the formats of vendors' extensions.
std::vector<ImageFormat> formats_for(const cl::Context& context, ImageKind kind, cl_mem_flags flags) {
    std::vector<cl::ImageFormat> listed;
    context.getSupportedImageFormats(flags, image_object_type(kind), &listed);
    const auto orders = channel_orders();
    const auto types = channel_types();
    std::vector<ImageFormat> formats;
    for (const cl::ImageFormat& format : listed) {
        const auto order = std::ranges::find(orders, format.image_channel_order, &ChannelOrder::code);
        const auto type = std::ranges::find(types, format.image_channel_data_type, &ChannelType::code);
        if (order != orders.end() && type != types.end()) formats.push_back({&*order, &*type});
    }
    return formats;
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
    std::vector<SupportedFormats> all;
    if (device.flag("image_support") != true) return all;
    const bool has_read_write = device.number("max_read_write_image_args").value_or(0) > 0;
    for (const ImageKind kind : all_image_kinds) {
        all.push_back({kind, Access::read_only, formats_for(context, kind, CL_MEM_READ_ONLY)});
        all.push_back({kind, Access::write_only, formats_for(context, kind, CL_MEM_WRITE_ONLY)});
        if (has_read_write) {
            all.push_back(
                {kind, Access::read_write, formats_for(context, kind, CL_MEM_KERNEL_READ_AND_WRITE)});
        }
    }
    return all;
}

cl_mem_object_type image_object_type(ImageKind kind) {
    return std::array<cl_mem_object_type, 6>{CL_MEM_OBJECT_IMAGE1D,       CL_MEM_OBJECT_IMAGE2D,
                                             CL_MEM_OBJECT_IMAGE3D,       CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                             CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE1D_BUFFER}
        [static_cast<size_t>(kind)];
}

}  // namespace clpipe
