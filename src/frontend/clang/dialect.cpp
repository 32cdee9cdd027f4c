#include "frontend/clang/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "frontend/source/directives.hpp"
#include "frontend/source/options.hpp"

namespace clpipe::reflection {
namespace {

const std::vector<OptionalFeature>& optional_features() {
    static const std::vector<OptionalFeature> features{
        {"cl_khr_fp64", {"cl_khr_fp64", "__opencl_c_fp64"}},
        {"cl_khr_fp16", {"cl_khr_fp16"}},
        {"cl_khr_int64_base_atomics", {"cl_khr_int64_base_atomics"}},
        {"cl_khr_int64_extended_atomics", {"cl_khr_int64_extended_atomics"}},
        {"cl_khr_3d_image_writes", {"cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"}},
        {"cl_khr_subgroups", {"cl_khr_subgroups", "__opencl_c_subgroups"}},
        {images_feature, {images_feature}},
        {"__opencl_c_read_write_images", {"__opencl_c_read_write_images"}},
        {"__opencl_c_generic_address_space", {"__opencl_c_generic_address_space"}},
        {"__opencl_c_program_scope_global_variables", {"__opencl_c_program_scope_global_variables"}},
        {"__opencl_c_work_group_collective_functions", {"__opencl_c_work_group_collective_functions"}},
        {"__opencl_c_atomic_order_seq_cst", {"__opencl_c_atomic_order_seq_cst"}},
        {"__opencl_c_atomic_scope_device", {"__opencl_c_atomic_scope_device"}},
    };
    return features;
}

/// Part of OpenCL since 1.1, so that a profile need not list them.
constexpr std::array core_extensions{"cl_khr_byte_addressable_store", "cl_khr_global_int32_base_atomics",
                                     "cl_khr_global_int32_extended_atomics",
                                     "cl_khr_local_int32_base_atomics",
                                     "cl_khr_local_int32_extended_atomics"};

/// The build options that change what a source means. No other is sure to be known to libclang.
constexpr std::array meaningful_options{"-cl-fast-relaxed-math", "-cl-finite-math-only",
                                        "-cl-single-precision-constant"};

using Switches = std::set<std::string, std::less<>>;

bool is_opencl_3_feature(std::string_view name) {
    return name.starts_with("__opencl_c_");
}

/// Clang rejects a feature without the one that it builds on.
void drop_unfounded(Switches& on) {
    if (!on.contains(images_feature)) {
        for (const char* name :
             {"__opencl_c_read_write_images", "__opencl_c_3d_image_writes", "cl_khr_3d_image_writes"}) {
            on.erase(name);
        }
    }
    if (!on.contains("__opencl_c_generic_address_space")) on.erase("__opencl_c_pipes");
    if (!on.contains("__opencl_c_generic_address_space") ||
        !on.contains("__opencl_c_program_scope_global_variables")) {
        on.erase("__opencl_c_device_enqueue");
    }
}

Switches switches_for(const DeviceProfile& device, const FeatureList& assumed) {
    Switches on(core_extensions.begin(), core_extensions.end());
    for (const char* list : {"extensions", "opencl_c_features"}) {
        for (const std::string& word : device.words(list)) {
            if (leading_word(word) == word) on.insert(word);
        }
    }
    for (const OptionalFeature& feature : optional_features()) {
        const bool present = has_feature(device, feature).value_or(feature.name == images_feature) ||
                             std::find(assumed.begin(), assumed.end(), &feature) != assumed.end();
        for (const std::string_view name : feature.switches) {
            if (present) on.emplace(name);
            if (!present) on.erase(std::string(name));
        }
    }
    drop_unfounded(on);
    return on;
}

/// 120 for "OpenCL 1.2 ..."; 0 when the profile does not say.
unsigned device_version(const DeviceProfile& device) {
    unsigned major = 0;
    unsigned minor = 0;
    std::sscanf(device.text("version").value_or("").c_str(), "OpenCL %1u.%1u", &major, &minor);
    return major * 100 + minor * 10;
}

/// Every device has `vload_half` and its kin, but libclang 14 declares them only with cl_khr_fp16.
std::string half_storage_functions(bool with_doubles) {
    std::string text;
    for (const std::string_view lanes : {"", "2", "3", "4", "8", "16"}) {
        for (const std::string_view aligned : {"", "a"}) {
            for (const std::string_view space : {"", "global", "local", "constant"}) {
                text += fmt::format(
                    "float{0} __attribute__((overloadable)) vload{1}_half{0}(size_t, const {2} half*);\n",
                    lanes, aligned, space);
                if (space == "constant") continue;
                for (const std::string_view rounding : {"", "_rte", "_rtz", "_rtp", "_rtn"}) {
                    const std::string name = fmt::format("vstore{}_half{}{}", aligned, lanes, rounding);
                    for (const std::string_view type : {"float", with_doubles ? "double" : "float"}) {
                        text +=
                            fmt::format("void __attribute__((overloadable)) {}({}{}, size_t, {} half*);\n",
                                        name, type, lanes, space);
                    }
                }
            }
        }
    }
    return text;
}

std::string prelude_for(const ProgramSource& source, const DeviceProfile& device, const Switches& on) {
    std::string text;
    const auto set = [&](std::string_view macro, unsigned value) {
        text += fmt::format("#undef {}\n", macro);
        if (value != 0) text += fmt::format("#define {} {}\n", macro, value);
    };
    const auto applies = [&](std::string_view name) {
        return source.language_version >= 300 || !is_opencl_3_feature(name);
    };
    // Clang does not know every extension, and its header claims some for every SPIR target.
    for (const std::string& name : on) {
        if (applies(name)) set(name, 1);
    }
    for (const OptionalFeature& feature : optional_features()) {
        if (applies(feature.name) && !on.contains(feature.name)) set(feature.name, 0);
    }
    for (const std::string_view word : words_in(source.text)) {
        const bool is_switch =
            word.starts_with("cl_khr_") || word.starts_with("cl_ext_") || is_opencl_3_feature(word);
        if (is_switch && applies(word) && !on.contains(word)) set(word, 0);
    }
    set("__OPENCL_VERSION__", std::max(device_version(device), source.language_version));
    set("__IMAGE_SUPPORT__", on.contains(images_feature) ? 1 : 0);
    set("__ENDIAN_LITTLE__", device.flag("endian_little").value_or(true) ? 1 : 0);
    set("__EMBEDDED_PROFILE__", device.text("profile") == "EMBEDDED_PROFILE" ? 1 : 0);
    if (libclang().version == 14 && !on.contains("cl_khr_fp16") &&
        source.text.find("half") != std::string::npos) {
        text += half_storage_functions(on.contains("cl_khr_fp64"));
    }
    return text + "#define asm __asm__\n";
}

}  // namespace

std::optional<bool> has_feature(const DeviceProfile& device, const OptionalFeature& feature) {
    if (feature.name == images_feature) return device.flag("image_support");
    std::optional<bool> known;
    for (const std::string_view name : feature.switches) {
        if (const auto has = device.has_extension(name)) known = *has || known.value_or(false);
    }
    return known;
}

FeatureList doubtful_features(const DeviceProfile& device, unsigned language_version) {
    FeatureList doubtful;
    for (const OptionalFeature& feature : optional_features()) {
        const bool optional =
            language_version >= 300 || !is_opencl_3_feature(feature.name) || feature.name == images_feature;
        if (optional && has_feature(device, feature) != true) doubtful.push_back(&feature);
    }
    return doubtful;
}

unsigned address_bits_of(const DeviceProfile& device) {
    return device.number("address_bits") == 32U ? 32 : 64;
}

Dialect dialect_for(const ProgramSource& source, const DeviceProfile& device, const FeatureList& assumed) {
    const Switches on = switches_for(device, assumed);
    std::string extensions = "-cl-ext=-all";
    for (const std::string& name : on) extensions += ",+" + name;
    std::vector<std::string> arguments{"-x",
                                       "cl",
                                       "-target",
                                       address_bits_of(device) == 32 ? "spir" : "spir64",
                                       "-nostdinc",
                                       "-cl-no-stdinc",
                                       "-Xclang",
                                       "-fdeclare-opencl-builtins",
                                       "-Xclang",
                                       extensions,
                                       "-Wno-everything",
                                       "-Wincompatible-pointer-types",
                                       "-Wno-error=incompatible-pointer-types",
                                       "-ferror-limit=0"};
    const std::vector<std::string> words = option_words({source.options, source.span});
    for (size_t i = 0; i < words.size(); ++i) {
        const bool wanted = words[i].starts_with("-cl-std=") || words[i] == "-I" ||
                            (i > 0 && words[i - 1] == "-I") ||
                            std::count(meaningful_options.begin(), meaningful_options.end(), words[i]) > 0;
        if (wanted) arguments.push_back(words[i]);
    }
    return {std::move(arguments), prelude_for(source, device, on)};
}

}  // namespace clpipe::reflection
