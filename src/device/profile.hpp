#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "types/image.hpp"

// This folder holds what is known about a device, as plain data. A live driver, a JSON file, clinfo's output
// and the built-in profiles all give a `DeviceProfile` (profile_file.hpp reads the last three), so the
// resolver and the rules work the same with or without a device. Any fact may be missing, which is why the
// accessors give optionals: unknown is never taken for absent.

namespace clpipe {

using Property = std::variant<bool, uint64_t, std::string, std::vector<uint64_t>>;

struct SupportedFormats {
    ImageKind kind = ImageKind::image2d;
    /// `read_write` lists the formats that one kernel may both read and write.
    Access access = Access::read_only;
    std::vector<ImageFormat> formats;
};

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
    /// Set when `extensions` is only part of the device's list: these alone are known to be absent.
    std::optional<std::vector<std::string>> absent_extensions;
    /// Where the figures come from; may be empty.
    std::string source;

    template <typename T>
    std::optional<T> get(std::string_view property) const {
        const auto found = properties.find(property);
        const T* value = found == properties.end() ? nullptr : std::get_if<T>(&found->second);
        return value != nullptr ? std::optional(*value) : std::nullopt;
    }
    std::optional<uint64_t> number(std::string_view property) const { return get<uint64_t>(property); }
    std::optional<bool> flag(std::string_view property) const { return get<bool>(property); }
    std::optional<std::string> text(std::string_view property) const { return get<std::string>(property); }
    /// Empty when not known.
    std::vector<uint64_t> numbers(std::string_view property) const {
        return get<std::vector<uint64_t>>(property).value_or(std::vector<uint64_t>{});
    }
    std::vector<std::string> words(std::string_view property) const;
    /// Takes an OpenCL C feature too. True also for what the specification requires of such a device,
    /// and nothing when that cannot be told.
    std::optional<bool> has_extension(std::string_view extension) const;
    /// Whether it implements the embedded subset of OpenCL, which `CL_DEVICE_PROFILE` tells.
    std::optional<bool> is_embedded() const;
    /// 120 for an OpenCL 1.2 device.
    std::optional<unsigned> opencl_version() const;
    /// The OpenCL C versions that it compiles, rising, as 120 or 300. Empty when not known.
    std::vector<unsigned> language_versions() const;
    /// Null when not known.
    const std::vector<ImageFormat>* formats(ImageKind kind, Access access) const;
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
/// Null when there is none.
const PropertyQuery* find_property(std::string_view name);

/// The index of the device that `selector` names: its index, its type, or part of its name or of its
/// platform's, in either case. Empty picks the first GPU, or else the first device. Fails with
/// `ExitStatus::no_device` and a list of what there is.
size_t select_device(std::span<const DeviceProfile> devices, std::string_view selector);

}  // namespace clpipe
