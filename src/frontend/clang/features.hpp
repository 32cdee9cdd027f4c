#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/profile.hpp"
#include "frontend/clang/unit.hpp"
#include "kernel/kernel_info.hpp"

// A device's optional features: how libclang is set up to have just those (dialect.cpp), and which
// others a source needs (features.cpp).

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

/// Parses `source` for `device`, but with the optional features that it cannot do without. Those go
/// to the `missing_features` of `program`, or to `not_checked` if the profile does not say.
Unit parse_with_needed_features(const ProgramSource& source, const DeviceProfile& device,
                                ProgramInfo& program);

/// Adds the needs that clang does not enforce: atomic orders and scopes, 64-bit integers on an embedded
/// device, and images before OpenCL C 3.0.
void find_unenforced_features(const Unit& unit, const std::vector<Cursor>& declarations,
                              const DeviceProfile& device, ProgramInfo& program);

/// Adds `use` to `missing_features` or `not_checked`, unless the device has it or it is there already.
void record_need(const FeatureUse& use, const DeviceProfile& device, ProgramInfo& program);

}  // namespace clpipe::reflection
