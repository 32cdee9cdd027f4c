#include "device/profile.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/words.hpp"

namespace clpipe {
namespace {

template <typename T>
std::optional<T> property_as(const DeviceProfile& device, std::string_view property) {
    const auto found = device.properties.find(property);
    if (found == device.properties.end() || !std::holds_alternative<T>(found->second)) return std::nullopt;
    return std::get<T>(found->second);
}

/// The first "major.minor" in `text`.
std::optional<unsigned> version_in(std::string_view text) {
    const auto digit = [&](size_t at) { return std::isdigit(static_cast<unsigned char>(text[at])) != 0; };
    for (size_t dot = 1; dot + 1 < text.size(); ++dot) {
        if (text[dot] == '.' && digit(dot - 1) && digit(dot + 1)) {
            return (text[dot - 1] - '0') * 100 + (text[dot + 1] - '0') * 10;
        }
    }
    return std::nullopt;
}

/// OpenCL 3.0 gave some extensions a second name, as features.
std::string_view other_name(std::string_view extension) {
    using Pair = std::pair<std::string_view, std::string_view>;
    constexpr std::array<Pair, 2> synonyms{{
        {"cl_khr_fp64", "__opencl_c_fp64"},
        {"cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"},
    }};
    for (const auto& [old_name, feature] : synonyms) {
        if (extension == old_name) return feature;
        if (extension == feature) return old_name;
    }
    return extension;
}

}  // namespace

std::optional<uint64_t> DeviceProfile::number(std::string_view property) const {
    return property_as<uint64_t>(*this, property);
}

std::optional<bool> DeviceProfile::flag(std::string_view property) const {
    return property_as<bool>(*this, property);
}

std::optional<std::string> DeviceProfile::text(std::string_view property) const {
    return property_as<std::string>(*this, property);
}

std::vector<uint64_t> DeviceProfile::numbers(std::string_view property) const {
    return property_as<std::vector<uint64_t>>(*this, property).value_or(std::vector<uint64_t>{});
}

std::vector<std::string> DeviceProfile::words(std::string_view property) const {
    const std::string all = text(property).value_or("");
    std::vector<std::string> found;
    for (const std::string_view word : split(all, ' ')) {
        if (!word.empty()) found.emplace_back(word);
    }
    return found;
}

std::optional<bool> DeviceProfile::has_extension(std::string_view extension) const {
    if (extension == "__opencl_c_images") return flag("image_support");
    const std::string_view synonym = other_name(extension);
    const auto is_in = [&](const std::vector<std::string>& list) {
        return std::ranges::any_of(list,
                                   [&](const auto& each) { return each == extension || each == synonym; });
    };
    if (is_in(words("extensions")) || is_in(words("opencl_c_features"))) return true;
    if (absent_extensions) return is_in(*absent_extensions) ? std::optional(false) : std::nullopt;
    const bool only_a_feature = extension.starts_with("__opencl_c_") && synonym == extension;
    if (properties.contains(only_a_feature ? "opencl_c_features" : "extensions")) return false;
    return std::nullopt;
}

std::optional<unsigned> DeviceProfile::opencl_version() const {
    return version_in(text("version").value_or(""));
}

std::vector<unsigned> DeviceProfile::language_versions() const {
    std::vector<unsigned> versions;
    for (const std::string& word : words("opencl_c_all_versions")) {
        if (const auto version = version_in(word)) versions.push_back(*version);
    }
    std::ranges::sort(versions);
    if (!versions.empty()) return versions;
    const auto highest = version_in(text("opencl_c_version").value_or(""));
    if (!highest) return versions;
    for (const unsigned version : {100U, 110U, 120U, 200U}) {
        if (version <= *highest && (version != 200 || *highest < 300)) versions.push_back(version);
    }
    // Every OpenCL 3.0 compiler takes OpenCL C 3.0, though most give 1.2 as their version.
    if (opencl_version().value_or(*highest) >= 300) versions.push_back(300);
    return versions;
}

const std::vector<ImageFormat>* DeviceProfile::formats(ImageKind kind, Access access) const {
    for (const SupportedFormats& each : image_formats) {
        if (each.kind == kind && each.access == access) return &each.formats;
    }
    return nullptr;
}

}  // namespace clpipe
