#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/profile.hpp"
#include "frontend/clang/unit.hpp"

// How libclang is set up to have just the optional features that one device has.

namespace clpipe::reflection {

/// Names of extensions, and of the optional features of OpenCL C 3.0.
using FeatureList = std::vector<std::string>;

constexpr std::string_view images_feature = "__opencl_c_images";

/// Whether `word` has the form of an extension's or a feature's name.
bool is_extension_name(std::string_view word);
/// Whether it is known to add types or functions to the language.
bool is_language_feature(std::string_view name);
/// False for a feature that only OpenCL C 3.0 has a name for, in an earlier version.
bool is_optional_in(std::string_view name, unsigned language_version);

/// Like `has_extension`, but either name of a feature will do. Nothing when the profile does not say.
std::optional<bool> has_feature(const DeviceProfile& device, std::string_view name);
/// What `source` might need and `device` may not have. Those that it certainly lacks come first.
FeatureList doubtful_features(const ProgramSource& source, const DeviceProfile& device);

/// 64 when the profile does not say.
unsigned address_bits_of(const DeviceProfile& device);

/// For `device` as if it also had `assumed`.
Dialect dialect_for(const ProgramSource& source, const DeviceProfile& device, const FeatureList& assumed);

}  // namespace clpipe::reflection
