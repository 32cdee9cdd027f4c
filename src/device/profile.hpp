#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "types/image.hpp"

namespace clpipe {

using Property = std::variant<bool, uint64_t, std::string, std::vector<uint64_t>>;

struct SupportedFormats {
    ImageKind kind = ImageKind::image2d;
    /// `read_write` lists the formats that one kernel may both read and write.
    Access access = Access::read_only;
    std::vector<ImageFormat> formats;
};

/// What is known about a device, whether live or from a file. What it lacks is never guessed.
struct DeviceProfile {
    /// What messages call it.
    std::string name;
    /// Keyed by the `CL_DEVICE_` constant in lower case without that prefix, and also
    /// `driver_version`, `platform_name` and `platform_version`. `type` is "gpu", "cpu",
    /// "accelerator" or "custom". `extensions`, `opencl_c_features` and `opencl_c_all_versions`
    /// ("1.2 3.0") are words with spaces between.
    std::map<std::string, Property, std::less<>> properties;
    /// Empty when not known.
    std::vector<SupportedFormats> image_formats;

    std::optional<uint64_t> number(std::string_view property) const;
    std::optional<bool> flag(std::string_view property) const;
    std::optional<std::string> text(std::string_view property) const;
    std::vector<std::string> words(std::string_view property) const;
    /// Also true for an OpenCL C feature. Nothing when the profile does not say.
    std::optional<bool> has_extension(std::string_view extension) const;
};

/// How to ask a driver for a property.
struct PropertyQuery {
    enum class Kind { flag, uint32, uint64, size, sizes, text, device_type, named_versions };
    std::string_view name;
    /// Its `cl_device_info`, or 0 for a property of the platform.
    uint32_t code;
    Kind kind;
};

/// Every property that `device.NAME` may name.
std::span<const PropertyQuery> property_queries();

}  // namespace clpipe
