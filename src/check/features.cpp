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

struct FeatureAdvice {
    std::string_view extension;
    std::string_view description;
    std::string_view alternative;
};

FeatureAdvice advice_on(std::string_view extension) {
    constexpr std::array<FeatureAdvice, 7> known{{
        {"__opencl_c_read_write_images", "a read_write image", "read one image and write another"},
        {image_feature, "an image parameter", "use buffers"},
        {"cl_khr_fp64", "double precision", "use float"},
        {"cl_khr_fp16", "arithmetic on half",
         "keep half in memory, and compute in float through vload_half and vstore_half"},
        {"cl_khr_int64_base_atomics", "a 64-bit atomic", "use 32-bit atomics"},
        {"cl_khr_int64_extended_atomics", "a 64-bit atomic", "use 32-bit atomics"},
        {"cl_khr_3d_image_writes", "writing a 3D image", "write to a buffer and `copy` it to the image"},
    }};
    const auto* found = std::ranges::find(known, extension, &FeatureAdvice::extension);
    return found != known.end() ? *found : FeatureAdvice{extension, "this", "do without it"};
}

void report_missing_feature(Inspection& inspection, const FeatureUse& use) {
    const FeatureAdvice advice = advice_on(use.extension);
    inspection.report(
        error("missing-feature", use.span,
              fmt::format("{} needs {}, which {} does not have", advice.description, use.extension,
                          inspection.device.name))
            .help(fmt::format("{}, or skip such devices with `require: [has_extension(\"{}\")]`",
                              advice.alternative, use.extension))
            .note(driver_note(CL_BUILD_PROGRAM_FAILURE)));
}

std::string version_text(unsigned version) {
    return fmt::format("{}.{}", version / 100, version / 10 % 10);
}

}  // namespace

void check_language_version(Inspection& inspection, const Program& program) {
    const unsigned wanted = program.source.language_version;
    const DeviceProfile& device = inspection.device;
    const std::vector<unsigned> versions = device.language_versions();
    if (versions.empty()) return inspection.lacks("opencl_c_version", "the version of OpenCL C");
    if (std::ranges::find(versions, wanted) != versions.end()) return;
    std::vector<std::string> names;
    names.reserve(versions.size());
    for (const unsigned version : versions) names.push_back(version_text(version));
    const ProgramSource& source = program.source;
    inspection.report(error("language-version", source.standard_span ? source.standard_span : source.span,
                            fmt::format("this is built as OpenCL C {}, but {} compiles only {}",
                                        version_text(wanted), device.name, listing(names)))
                          .help(fmt::format("write `std: CL{}`, if the source allows", names.back()))
                          .note(driver_note(CL_INVALID_BUILD_OPTIONS)));
}

void check_sources(const Pipeline& pipeline, const Program& program, const DeviceProfile& device,
                   Diagnostics& diagnostics) {
    if (!program.info) return;
    Inspection inspection(pipeline, device, diagnostics);
    std::set<std::string_view> missing;
    // `no-image-support` has said so at the image itself.
    if (std::ranges::any_of(pipeline.resources, [](const Resource& each) { return each.image.has_value(); }))
        missing.insert(image_feature);
    for (const FeatureUse& use : program.info->missing_features) {
        if (missing.insert(use.extension).second) report_missing_feature(inspection, use);
    }
    for (const Diagnostic& problem : program.info->errors) inspection.report(problem);
}

}  // namespace clpipe
