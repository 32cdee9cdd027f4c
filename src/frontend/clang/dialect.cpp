#include "frontend/clang/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "frontend/source/directives.hpp"
#include "frontend/source/options.hpp"

namespace clpipe::reflection {
namespace {

/// What adds types or functions to the language, and a device may lack. Each is followed by the other
/// names that clang wants switched with it.
const std::vector<FeatureList>& optional_features() {
    static const std::vector<FeatureList> features{
        {"cl_khr_fp64", "__opencl_c_fp64"},
        {"cl_khr_fp16"},
        {"cl_khr_int64_base_atomics"},
        {"cl_khr_int64_extended_atomics"},
        {"cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"},
        {"cl_khr_subgroups", "__opencl_c_subgroups"},
        {"__opencl_c_images"},
        {"__opencl_c_read_write_images"},
        {"__opencl_c_generic_address_space"},
        {"__opencl_c_program_scope_global_variables"},
        {"__opencl_c_work_group_collective_functions"},
        {"__opencl_c_atomic_order_acq_rel"},
        {"__opencl_c_atomic_order_seq_cst"},
        {"__opencl_c_atomic_scope_device"},
        {"__opencl_c_atomic_scope_all_devices"},
        {"__opencl_c_pipes"},
        {"__opencl_c_device_enqueue"},
        {"cl_khr_depth_images"},
        {"cl_khr_gl_msaa_sharing"},
        {"cl_khr_mipmap_image"},
        {"cl_khr_mipmap_image_writes"},
        {"cl_khr_subgroup_extended_types"},
        {"cl_khr_subgroup_non_uniform_vote"},
        {"cl_khr_subgroup_ballot"},
        {"cl_khr_subgroup_non_uniform_arithmetic"},
        {"cl_khr_subgroup_shuffle"},
        {"cl_khr_subgroup_shuffle_relative"},
        {"cl_khr_subgroup_clustered_reduce"},
        {"cl_khr_subgroup_rotate"},
        {"cl_khr_extended_bit_ops"},
        {"cl_khr_integer_dot_product", "__opencl_c_integer_dot_product_input_4x8bit",
         "__opencl_c_integer_dot_product_input_4x8bit_packed"},
        {"cl_khr_kernel_clock", "__opencl_c_kernel_clock_scope_device",
         "__opencl_c_kernel_clock_scope_work_group", "__opencl_c_kernel_clock_scope_sub_group"},
        {"cl_ext_float_atomics"},
    };
    return features;
}

/// `name` with the names that go with it; empty unless it leads an entry of `optional_features`.
FeatureList switches_of(std::string_view name) {
    const auto found =
        std::ranges::find_if(optional_features(), [&](const FeatureList& each) { return each[0] == name; });
    return found == optional_features().end() ? FeatureList() : *found;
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

Switches extension_names_in(std::string_view text) {
    Switches names;
    for (const std::string_view word : words_in(text)) {
        if (is_extension_name(word)) names.emplace(word);
    }
    return names;
}

/// cl_ext_float_atomics declares nothing without a macro for each type, space and operation.
void add_float_atomics(Switches& on) {
    for (const std::string type : {"fp16", "fp32", "fp64"}) {
        if (type != "fp32" && !on.contains("cl_khr_" + type)) continue;
        for (const char* space : {"global", "local"}) {
            for (const char* operation : {"add", "min_max", "load_store"})
                on.insert(fmt::format("__opencl_c_ext_{}_{}_atomic_{}", type, space, operation));
        }
    }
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

Switches switches_for(const ProgramSource& source, const DeviceProfile& device, const FeatureList& assumed) {
    Switches on(core_extensions.begin(), core_extensions.end());
    on.insert(assumed.begin(), assumed.end());
    for (const char* list : {"extensions", "opencl_c_features"}) {
        for (const std::string& word : device.words(list)) {
            if (leading_word(word) == word) on.insert(word);
        }
    }
    // What a version makes mandatory may be in neither list. Only embedded devices define `cles_` macros.
    for (const std::string& name : extension_names_in(source.text)) {
        if (!name.starts_with("cles_") && device.has_extension(name) == true) on.insert(name);
    }
    for (const FeatureList& switches : optional_features()) {
        const std::string& name = switches[0];
        // OpenCL C 2.0 has all that 3.0 made optional.
        const bool is_core =
            source.language_version == 200 && !is_optional_in(name, 200) && name != images_feature;
        if (is_core || has_feature(device, name).value_or(name == images_feature) ||
            std::ranges::count(assumed, name) > 0) {
            on.insert(switches.begin(), switches.end());
        } else {
            for (const std::string& each : switches) on.erase(each);
        }
    }
    if (on.contains("cl_ext_float_atomics")) add_float_atomics(on);
    drop_unfounded(on);
    return on;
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
    // Clang does not know every extension, and its header claims some for every SPIR target.
    Switches names = extension_names_in(source.text);
    names.insert(on.begin(), on.end());
    for (const FeatureList& switches : optional_features()) names.insert(switches.begin(), switches.end());
    for (const std::string& name : names) {
        if (is_optional_in(name, source.language_version)) set(name, on.contains(name) ? 1 : 0);
    }
    set("__OPENCL_VERSION__", std::max(device.opencl_version().value_or(0), source.language_version));
    set("__IMAGE_SUPPORT__", on.contains(images_feature) ? 1 : 0);
    set("__ENDIAN_LITTLE__", device.flag("endian_little").value_or(true) ? 1 : 0);
    set("__EMBEDDED_PROFILE__", device.is_embedded() == true ? 1 : 0);
    if (libclang().version == 14 && !on.contains("cl_khr_fp16") &&
        source.text.find("half") != std::string::npos) {
        text += half_storage_functions(on.contains("cl_khr_fp64"));
    }
    return text + "#define asm __asm__\n";
}

}  // namespace

bool is_extension_name(std::string_view word) {
    return starts_with_any(
        word, {"__opencl_c_", "cl_khr_", "cles_", "cl_ext_", "cl_amd_", "cl_APPLE_", "cl_arm_", "cl_altera_",
               "cl_clang_", "cl_img_", "cl_intel_", "cl_nv_", "cl_pocl_", "cl_qcom_"});
}

bool is_language_feature(std::string_view name) {
    return !switches_of(name).empty() || std::ranges::count(core_extensions, name) > 0;
}

bool is_optional_in(std::string_view name, unsigned language_version) {
    return language_version >= 300 || !name.starts_with("__opencl_c_") ||
           starts_with_any(name, {"__opencl_c_ext_", "__opencl_c_integer_dot_", "__opencl_c_kernel_clock_"});
}

std::optional<bool> has_feature(const DeviceProfile& device, std::string_view name) {
    const auto by_own_name = device.has_extension(name);
    const auto is_listed = [&](const std::string& other) { return device.has_extension(other) == true; };
    return std::ranges::any_of(switches_of(name), is_listed) ? std::optional(true) : by_own_name;
}

FeatureList doubtful_features(const ProgramSource& source, const DeviceProfile& device) {
    FeatureList doubtful;
    for (const FeatureList& switches : optional_features()) {
        const bool is_optional =
            is_optional_in(switches[0], source.language_version) || switches[0] == images_feature;
        if (is_optional && has_feature(device, switches[0]) != true) doubtful.push_back(switches[0]);
    }
    for (const std::string& name : extension_names_in(source.text)) {
        if (!is_language_feature(name) && !device.has_extension(name)) doubtful.push_back(name);
    }
    std::stable_partition(doubtful.begin(), doubtful.end(),
                          [&](const std::string& name) { return has_feature(device, name).has_value(); });
    return doubtful;
}

unsigned address_bits_of(const DeviceProfile& device) {
    return device.number("address_bits") == 32U ? 32 : 64;
}

Dialect dialect_for(const ProgramSource& source, const DeviceProfile& device, const FeatureList& assumed) {
    const Switches on = switches_for(source, device, assumed);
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
                                       "-Wformat",
                                       "-Wno-format-zero-length",
                                       "-Wunicode-whitespace",
                                       "-Wunicode-zero-width",
                                       "-Wincompatible-pointer-types",
                                       "-Wno-error=incompatible-pointer-types",
                                       "-ferror-limit=0"};
    const std::vector<std::string> words = option_words({source.options, source.span});
    for (size_t i = 0; i < words.size(); ++i) {
        const bool wanted = words[i].starts_with("-cl-std=") || words[i] == "-I" ||
                            (i > 0 && words[i - 1] == "-I") ||
                            std::ranges::count(meaningful_options, words[i]) > 0;
        if (wanted) arguments.push_back(words[i]);
    }
    return {std::move(arguments), prelude_for(source, device, on)};
}

}  // namespace clpipe::reflection
