#include "frontend/clang/features.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

struct VendorPrefix {
    std::string_view of_function;
    /// Part of the name of an extension that may bring it; empty when it needs none.
    std::string_view of_extension;
};

constexpr std::array<VendorPrefix, 14> vendor_prefixes{{
    {"__builtin_", ""},
    {"__nv", "cl_nv_"},
    {"__ockl_", "cl_amd_"},
    {"amd_", "cl_amd_"},
    {"intel_", "cl_intel_"},
    {"arm_", "cl_arm_"},
    {"qcom_", "cl_qcom_"},
    {"img_", "cl_img_"},
    {"sub_group_", "subgroup"},
    {"get_sub_group_", "subgroup"},
    {"get_num_sub_groups", "subgroup"},
    {"get_max_sub_group_size", "subgroup"},
    {"dot_", "dot_product"},
    {"bitfield_", "extended_bit_ops"},
}};

bool complains_at(const Unit& unit, const Span& place) {
    return std::any_of(unit.complaints().begin(), unit.complaints().end(), [&](const Span& other) {
        return other.offset == place.offset && (!other || !place || other.file->name() == place.file->name());
    });
}

FeatureList all_but(FeatureList features, const OptionalFeature* left_out) {
    std::erase(features, left_out);
    return features;
}

void record_need(const OptionalFeature& feature, const Span& place, const DeviceProfile& device,
                 ProgramInfo& program) {
    if (has_feature(device, feature).has_value()) {
        program.missing_features.push_back({std::string(feature.name), place});
    } else {
        program.not_checked.push_back(
            fmt::format("whether {} has {}: its profile does not say", device.name, feature.name));
    }
}

}  // namespace

// Clang's wording changes between versions, so each feature is found by experiment: it is needed
// where an error comes back when it alone is taken away.
Unit parse_with_needed_features(const ProgramSource& source, const DeviceProfile& device,
                                ProgramInfo& program) {
    Unit plain(source, dialect_for(source, device, {}));
    const FeatureList doubtful = doubtful_features(device, source.language_version);
    if (plain.complaints().empty() || doubtful.empty()) return plain;

    const Unit generous(source, dialect_for(source, device, doubtful));
    std::vector<Span> cured;
    for (const Span& place : plain.complaints()) {
        if (!complains_at(generous, place)) cured.push_back(place);
    }
    if (cured.empty()) return plain;

    FeatureList needed;
    for (const OptionalFeature* feature : doubtful) {
        const Unit without(source, dialect_for(source, device, all_but(doubtful, feature)));
        const auto first = std::find_if(cured.begin(), cured.end(),
                                        [&](const Span& at) { return complains_at(without, at); });
        if (first == cured.end()) continue;
        needed.push_back(feature);
        record_need(*feature, *first, device, program);
    }
    return {source, dialect_for(source, device, needed)};
}

bool is_vendor_extension(const ParseError& error, const DeviceProfile& device) {
    if (error.in_assembly) return true;
    const std::string_view message = error.diagnostic.message;
    const auto says = [&](std::string_view part) { return message.find(part) != std::string_view::npos; };
    if (!says("undeclared identifier") && !says("implicit declaration") && !says("unknown builtin"))
        return false;
    const std::string_view name = leading_word(message.substr(message.find('\'') + 1));
    const std::string listed =
        device.text("extensions").value_or("") + device.text("opencl_c_features").value_or("");
    return std::any_of(vendor_prefixes.begin(), vendor_prefixes.end(), [&](const VendorPrefix& prefix) {
        return name.starts_with(prefix.of_function) && listed.find(prefix.of_extension) != std::string::npos;
    });
}

}  // namespace clpipe::reflection
