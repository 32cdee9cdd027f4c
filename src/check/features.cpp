#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/words.hpp"
#include "check/check.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

constexpr std::string_view image_feature = "__opencl_c_images";
constexpr std::string_view array_write_feature = "cles_khr_2d_image_array_writes";

struct FeatureAdvice {
    std::string_view extension;
    std::string_view description;
    std::string_view alternative;
};

FeatureAdvice advice_on(std::string_view extension) {
    constexpr std::string_view use_local = "exchange values through local memory and a barrier";
    constexpr std::string_view use_relaxed = "call the _explicit function with memory_order_relaxed";
    static constexpr auto known = std::to_array<FeatureAdvice>({
        {"__opencl_c_read_write_images", "a read_write image", "read one image and write another"},
        {image_feature, "an image parameter", "use buffers"},
        {"cl_khr_fp64", "double precision", "use float"},
        {"cl_khr_fp16", "arithmetic on half",
         "keep half in memory, and compute in float through vload_half and vstore_half"},
        {"cl_khr_int64_base_atomics", "a 64-bit atomic", "use 32-bit atomics"},
        {"cl_khr_int64_extended_atomics", "a 64-bit atomic", "use 32-bit atomics"},
        {"cl_khr_3d_image_writes", "writing a 3D image", "write to a buffer and `copy` it to the image"},
        {array_write_feature, "writing a 2D image array", "write to a buffer and `copy` it to the image"},
        {"cl_khr_depth_images", "a depth image", "use an image with `order: r`"},
        {"cles_khr_int64", "a 64-bit integer",
         "use int or uint, with mul_hi for the upper half of a product"},
        {"cl_khr_subgroups", "a sub-group function", use_local},
        {"__opencl_c_work_group_collective_functions", "a work_group_ function", use_local},
        {"__opencl_c_generic_address_space", "a generic pointer", "declare it global, local or private"},
        {"__opencl_c_program_scope_global_variables", "a global variable", "move it to a buffer"},
        {"__opencl_c_atomic_order_acq_rel", "acquire or release order", use_relaxed},
        {"__opencl_c_atomic_order_seq_cst", "sequentially consistent order", use_relaxed},
        {"__opencl_c_atomic_scope_device", "an atomic with device scope",
         "pass memory_scope_work_group, or use the OpenCL C 1.2 atomics such as atomic_add"},
        {"__opencl_c_atomic_scope_all_devices", "an atomic with the scope of all devices",
         "pass memory_scope_device"},
        {"cl_khr_gl_msaa_sharing", "a multisampled image", "use an ordinary image"},
        {"cl_khr_mipmap_image", "a mipmap level", "use one image for each level"},
        {"__opencl_c_pipes", "a pipe", "pass the data in a buffer"},
        {"__opencl_c_device_enqueue", "enqueuing from a kernel", "launch that work in a step of its own"},
    });
    const auto* found = std::ranges::find(known, extension, &FeatureAdvice::extension);
    return found != known.end()
               ? *found
               : FeatureAdvice{
                     extension, "this",
                     extension.find("subgroup") != std::string_view::npos ? use_local : "do without it"};
}

void report_missing_feature(RuleContext& context, const FeatureUse& use) {
    const FeatureAdvice advice = advice_on(use.extension);
    const auto finding = use.often_accepted ? warning : error;
    Diagnostic problem = finding("missing-feature", use.span,
                                 fmt::format("{} needs {}, which {} does not have",
                                             use.used_by.empty() ? advice.description : use.used_by,
                                             use.extension, context.device().name));
    if (use.often_accepted) problem.note("some drivers compile it all the same, but promise no result");
    context.report(problem
                       .help(fmt::format("{}, or skip such devices with `require: [has_extension(\"{}\")]`",
                                         advice.alternative, use.extension))
                       .note(driver_note(CL_BUILD_PROGRAM_FAILURE)),
                   // One call may need several features.
                   std::hash<std::string>{}(use.extension + (use.span ? use.span.where() : "")));
}

/// Before OpenCL 2.0, an embedded device with images may lack 3D ones and writes to 2D arrays.
void check_optional_images(RuleContext& context, const Parameter& parameter) {
    const DeviceProfile& device = context.device();
    if (parameter.kind != Parameter::Kind::image || device.flag("image_support") == false) return;
    if (parameter.image_kind == ImageKind::image3d && device.number("image3d_max_depth") == 0U) {
        context.report(
            error("missing-feature", parameter.span,
                  fmt::format("'{}' is an image3d_t, but {} has no 3D images", parameter.name, device.name))
                .help("use a 2D image array or a buffer, or skip such devices with "
                      "`require: [device.image3d_max_depth > 0]`")
                .note(driver_note(CL_BUILD_PROGRAM_FAILURE)));
    }
    if (parameter.image_kind != ImageKind::image2d_array || parameter.image_access == Access::read_only)
        return;
    const auto has_writes = device.has_extension(array_write_feature);
    if (!has_writes)
        context.lacks(fmt::format("word on {}", array_write_feature), "writing a 2D image array");
    if (has_writes == false)
        report_missing_feature(context, {std::string(array_write_feature), parameter.span, "", true});
}

void check_compiler(RuleContext& context, const ProgramSource& source) {
    const DeviceProfile& device = context.device();
    if (device.flag("compiler_available") == false) {
        context.report(error("missing-feature", source.span,
                             fmt::format("{} has no compiler, so it cannot build a source", device.name))
                           .help("skip such devices with `require: [device.compiler_available]`")
                           .note(driver_note(CL_COMPILER_NOT_AVAILABLE)));
    }
    constexpr std::string_view option = "-cl-fp32-correctly-rounded-divide-sqrt";
    if (std::ranges::count(split(source.options, ' '), option) == 0) return;
    const auto config = context.limit("single_fp_config", fmt::format("the option {}", option));
    if (!config || (*config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) return;
    context.report(
        error("build-options", source.span,
              fmt::format("{} needs correctly rounded division, which {} does not have", option, device.name))
            .help(fmt::format("leave the option out, or skip such devices with "
                              "`require: [(device.single_fp_config & {}) != 0]`",
                              CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
            .note(driver_note(CL_BUILD_PROGRAM_FAILURE)));
}

std::string version_text(unsigned version) {
    return fmt::format("{}.{}", version / 100, version / 10 % 10);
}

}  // namespace

bool misses_feature(const Program& program, std::string_view feature) {
    return std::ranges::count(program.info->missing_features, feature, &FeatureUse::extension) > 0;
}

void check_api_version(RuleContext& context, const LaunchSite& site) {
    const unsigned version = context.device().opencl_version().value_or(120);
    const auto needs = [&](unsigned least, const Span& span, std::string_view what) {
        if (version >= least) return;
        context.report(warning("opencl-version", span,
                               fmt::format("{} needs OpenCL {}, but {} has {}", what, version_text(least),
                                           context.device().name, version_text(version)))
                           .help("pass whole buffers or 2D images, and any offset as an argument"));
    };
    if (site.launch.global_known && site.launch.range.offset != Size3{0, 0, 0})
        needs(110, site.run.offset.span, "a global offset");
    for (size_t i = 0; i < site.arity(); ++i) {
        const View* view = site.memory(i);
        if (view == nullptr) continue;
        if (!view->region.is_whole()) needs(110, view->span, "a sub-buffer");
        const auto& image = context.pipeline.resources[view->resource].image;
        if (image && image->kind != ImageKind::image2d && image->kind != ImageKind::image3d)
            needs(120, view->span, fmt::format("a {} image", name_of(image->kind)));
    }
}

void check_language_version(RuleContext& context, const Program& program) {
    const unsigned wanted = program.source.language_version;
    const DeviceProfile& device = context.device();
    const std::vector<unsigned> versions = device.language_versions();
    if (versions.empty()) return context.lacks("opencl_c_version", "the version of OpenCL C");
    if (std::ranges::find(versions, wanted) != versions.end()) return;
    std::vector<std::string> names;
    names.reserve(versions.size());
    for (const unsigned version : versions) names.push_back(version_text(version));
    const ProgramSource& source = program.source;
    context.report(error("language-version", source.standard_span ? source.standard_span : source.span,
                         fmt::format("this is built as OpenCL C {}, but {} compiles only {}",
                                     version_text(wanted), device.name, listing(names)))
                       .help(fmt::format("write `std: CL{}`, if the source allows", names.back()))
                       .note(driver_note(CL_INVALID_BUILD_OPTIONS)));
}

void check_program_text(RuleContext& context, const Program& program) {
    for (const Diagnostic& each : program.info->warnings) context.report(each);
    for (const Kernel& kernel : context.pipeline.kernels) {
        const auto& call = kernel.info->recursion;
        if (!call || &context.pipeline.programs[kernel.program] != &program) continue;
        context.report(
            error("recursion", call->span,
                  fmt::format("'{}' comes to call itself here, but OpenCL C has no recursion", call->text))
                .note(fmt::format("the kernel '{}' uses it", kernel.info->name), kernel.info->span)
                .help("write it as a loop, with an array of a fixed size as its stack if it needs one"));
    }
}

void check_sources(const Pipeline& pipeline, const Program& program, const DeviceProfile& device,
                   Diagnostics& diagnostics) {
    if (!program.info) return;
    RuleContext context(pipeline, device, diagnostics);
    context.look_at(program.allow);
    context.use_device(program.device);
    std::set<std::string_view> missing;
    // `no-image-support` has said so at the image itself.
    if (pipeline.devices.empty() &&
        std::ranges::any_of(pipeline.resources, [](const Resource& each) { return each.image.has_value(); }))
        missing.insert(image_feature);
    for (const FeatureUse& use : program.info->missing_features) {
        if (missing.insert(use.extension).second) report_missing_feature(context, use);
    }
    for (const KernelInfo& kernel : program.info->kernels) {
        for (const Parameter& parameter : kernel.parameters) check_optional_images(context, parameter);
    }
    if (!program.source.is_host()) check_compiler(context, program.source);
    for (const Diagnostic& problem : program.info->errors) context.report(problem);
    for (const std::string& what : program.info->not_checked) context.not_checked(what);
}

}  // namespace clpipe
