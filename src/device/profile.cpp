#include "device/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "base/diagnostic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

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
    constexpr std::array<Pair, 3> synonyms{{
        {"cles_khr_int64", "__opencl_c_int64"},
        {"cl_khr_fp64", "__opencl_c_fp64"},
        {"cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"},
    }};
    for (const auto& [old_name, feature] : synonyms) {
        if (extension == old_name) return feature;
        if (extension == feature) return old_name;
    }
    return extension;
}

/// What the specification requires of every device like this one, listed or not.
std::vector<std::string> mandatory_extensions(const DeviceProfile& device) {
    const unsigned version = device.opencl_version().value_or(0);
    const bool is_2x = version / 100 == 2;
    const bool is_full = device.is_embedded() == false;
    std::vector<std::string> names;
    const auto add_if = [&](bool required, std::initializer_list<const char*> more) {
        if (required) names.insert(names.end(), more.begin(), more.end());
    };
    add_if(is_full, {"cles_khr_int64"});
    add_if(is_full || version >= 200, {"cles_khr_2d_image_array_writes"});
    add_if(version >= 110, {"cl_khr_byte_addressable_store", "cl_khr_global_int32_base_atomics",
                            "cl_khr_global_int32_extended_atomics", "cl_khr_local_int32_base_atomics",
                            "cl_khr_local_int32_extended_atomics"});
    add_if(is_2x,
           {"__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_order_seq_cst",
            "__opencl_c_atomic_scope_device", "__opencl_c_atomic_scope_all_devices",
            "__opencl_c_device_enqueue", "__opencl_c_generic_address_space", "__opencl_c_pipes",
            "__opencl_c_program_scope_global_variables", "__opencl_c_work_group_collective_functions"});
    add_if(is_2x && device.flag("image_support") != false,
           {"cl_khr_3d_image_writes", "cl_khr_depth_images", "cl_khr_image2d_from_buffer",
            "__opencl_c_read_write_images"});
    add_if(version >= 310,
           {"cl_khr_device_uuid", "cl_khr_extended_bit_ops", "cl_khr_integer_dot_product",
            "cl_khr_spirv_queries", "cl_khr_subgroup_extended_types", "cl_khr_subgroup_rotate",
            "cl_khr_subgroup_shuffle", "cl_khr_subgroup_shuffle_relative", "cl_khr_suggested_local_work_size",
            "__opencl_c_subgroups"});
    return names;
}

/// What a property says of a feature, for a profile whose lists are silent: 0 or false means absent.
std::optional<bool> shown_by_property(const DeviceProfile& device, std::string_view feature) {
    static const std::map<std::string_view, std::string_view> properties{
        {"cl_khr_fp16", "half_fp_config"},
        {"cl_khr_fp64", "double_fp_config"},
        {"__opencl_c_fp64", "double_fp_config"},
        {"__opencl_c_generic_address_space", "generic_address_space_support"},
        {"__opencl_c_pipes", "pipe_support"},
        {"__opencl_c_program_scope_global_variables", "max_global_variable_size"},
        {"__opencl_c_work_group_collective_functions", "work_group_collective_functions_support"},
    };
    const auto found = properties.find(feature);
    if (found == properties.end()) return std::nullopt;
    const auto number = device.number(found->second);
    return number ? std::optional(*number != 0) : device.flag(found->second);
}

std::optional<size_t> find_device(std::span<const DeviceProfile> devices, const std::string& wanted) {
    const auto first = [&](const auto& fits) {
        const auto found = std::ranges::find_if(devices, fits);
        return found == devices.end() ? std::nullopt : std::optional<size_t>(found - devices.begin());
    };
    const auto holds = [&](const std::optional<std::string>& name) {
        return name && lower_case(*name).find(wanted) != std::string::npos;
    };
    if (wanted.empty()) return first([](const auto& each) { return each.text("type") == "gpu"; }).value_or(0);
    // A longer number is part of a name, as in "3090".
    if (wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos) {
        const size_t index = std::stoul(wanted);
        return index < devices.size() ? std::optional(index) : std::nullopt;
    }
    if (const auto found = first([&](const auto& each) { return each.text("type") == wanted; })) return found;
    if (const auto found = first([&](const auto& each) { return lower_case(each.name) == wanted; }))
        return found;
    if (wanted == "gpu" || wanted == "cpu") return std::nullopt;
    if (const auto found =
            first([&](const auto& each) { return holds(each.name) || holds(each.text("name")); })) {
        return found;
    }
    // The version is where "Portable Computing Language" calls itself PoCL.
    return first([&](const auto& each) {
        return holds(each.text("platform_name")) || holds(each.text("platform_version")) ||
               holds(each.text("vendor"));
    });
}

std::string device_line(const DeviceProfile& device, size_t index) {
    std::vector<std::string> details;
    for (const char* property : {"type", "platform_name"}) {
        if (const auto detail = device.text(property)) details.push_back(*detail);
    }
    return fmt::format("device {} is {}", index, device.name) +
           (details.empty() ? "" : fmt::format(" ({})", fmt::join(details, ", ")));
}

}  // namespace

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
    if (is_in(words("extensions")) || is_in(words("opencl_c_features")) || is_in(mandatory_extensions(*this)))
        return true;
    if (is_in({"cles_khr_int64", "cles_khr_2d_image_array_writes"})) {
        // Only an embedded device lists these, and one with doubles has 64-bit integers too.
        if (is_in({"cles_khr_int64"}) && has_extension("cl_khr_fp64") == true) return true;
        if (!is_embedded().has_value()) return std::nullopt;
    }
    const bool only_a_feature = extension.starts_with("__opencl_c_") && synonym == extension;
    const bool is_absent = absent_extensions
                               ? is_in(*absent_extensions)
                               : properties.contains(only_a_feature ? "opencl_c_features" : "extensions");
    return is_absent ? std::optional(false) : shown_by_property(*this, extension);
}

std::optional<bool> DeviceProfile::is_embedded() const {
    const auto subset = text("profile");
    return subset ? std::optional(subset != "FULL_PROFILE") : std::nullopt;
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

size_t select_device(std::span<const DeviceProfile> devices, std::string_view selector) {
    if (devices.empty() && std::getenv("POCL_REMOTE0_PARAMETERS") != nullptr) {
        fail(error("no-device", {}, "no OpenCL device was found")
                 .note("PoCL-Remote lists none at all if one of its daemons cannot be reached")
                 .help("check that `pocld` runs at each address in POCL_REMOTE0_PARAMETERS and the like")
                 .exits(ExitStatus::no_device));
    }
    if (devices.empty()) {
        fail(error("no-device", {}, "no OpenCL device was found")
                 .help("install a driver, such as PoCL for the CPU (the package pocl-opencl-icd)")
                 .help("or check without a device: `clpipe validate FILE --profile nvidia-h100`")
                 .exits(ExitStatus::no_device));
    }
    if (const auto found = find_device(devices, lower_case(trimmed(selector)))) return *found;
    Diagnostic problem = error("no-device", {}, fmt::format("no device matches '{}'", selector));
    for (size_t i = 0; i < devices.size(); ++i) problem.note(device_line(devices[i], i));
    fail(problem.help("give --device an index, a type such as gpu or cpu, or part of a name")
             .exits(ExitStatus::no_device));
}

}  // namespace clpipe
