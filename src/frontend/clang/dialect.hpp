#pragma once

#include <string_view>
#include <vector>

#include "device/profile.hpp"
#include "frontend/clang/unit.hpp"

namespace clpipe::reflection {

/// Something that a source may need and a device may lack.
struct OptionalFeature {
    /// What `FeatureUse` calls it.
    std::string_view name;
    /// The extensions and OpenCL C 3.0 features that clang wants switched together for it.
    std::vector<std::string_view> switches;
};

using FeatureList = std::vector<const OptionalFeature*>;

constexpr std::string_view images_feature = "__opencl_c_images";

/// Nothing when the profile does not say.
std::optional<bool> has_feature(const DeviceProfile& device, const OptionalFeature& feature);
/// The features for which `has_feature` is false or unknown.
FeatureList doubtful_features(const DeviceProfile& device, unsigned language_version);

/// 64 when the profile does not say.
unsigned address_bits_of(const DeviceProfile& device);

/// For `device` as if it also had `assumed`.
Dialect dialect_for(const ProgramSource& source, const DeviceProfile& device, const FeatureList& assumed);

}  // namespace clpipe::reflection
