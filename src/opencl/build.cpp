#include "opencl/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "base/parallel.hpp"
#include "base/words.hpp"
#include "opencl/program/compiler.hpp"
#include "opencl/program/layout_probe.hpp"

namespace clpipe {
namespace {

bool needs_building(const Pipeline& pipeline, uint32_t index) {
    const auto& info = pipeline.programs[index].info;
    if (pipeline.programs[index].source.is_host()) return false;
    return info && (!info->errors.empty() || !info->missing_features.empty() ||
                    std::ranges::find(pipeline.kernels, index, &Kernel::program) != pipeline.kernels.end());
}

/// Parallels `programs`; absent for those that are not wanted.
std::vector<std::optional<Compiled>> compile_programs(Device::Handles& device, const Compiler& compiler,
                                                      const std::vector<Program>& programs,
                                                      const std::function<bool(uint32_t)>& is_wanted) {
    constexpr size_t most_kept = 256;
    std::vector<std::optional<Compiled>> results(programs.size());
    std::vector<std::string> keys(results.size());
    std::vector<uint32_t> missing;
    const auto may_share = [&](uint32_t i) {
        return programs[i].source.cacheable && !programs[i].has_state();
    };
    for (uint32_t i = 0; i < results.size(); ++i) {
        if (!is_wanted(i)) continue;
        keys[i] = compiler.key_of(programs[i].source.text, programs[i].source.options);
        const auto known = may_share(i) ? device.programs.find(keys[i]) : device.programs.end();
        if (known != device.programs.end()) results[i] = Compiled{known->second};
        if (known == device.programs.end()) missing.push_back(i);
    }
    parallel_for(missing.size(), device.traits.is_thread_safe ? core_count() : 1, [&](uint64_t task) {
        const Program& program = programs[missing[task]];
        results[missing[task]] = calling_driver("building " + program.label, program.source.span,
                                                [&] { return compiler.build(program.source); });
    });
    if (device.programs.size() > most_kept) device.programs.clear();
    for (const uint32_t i : missing) {
        if (results[i]->program() != nullptr && may_share(i)) device.programs[keys[i]] = results[i]->program;
    }
    return results;
}

Diagnostic refused_options(const Program& program, const std::string& log, const DeviceProfile& device) {
    Diagnostic problem = error(
        "build-options", program.source.span,
        fmt::format("the compiler of {} refuses the options '{}'", device.name, program.source.options));
    if (!trimmed(log).empty()) problem.note(std::string(trimmed(log)));
    return problem.help("check `options` and `std`; one vendor's options are unknown to the others");
}

/// A missing feature explains the compiler's errors, which are often one for each use of it.
void report_refusal(const Pipeline& pipeline, const Program& program, const Compiled& compiled,
                    const DeviceProfile& device, Diagnostics& diagnostics) {
    Diagnostics explained;
    check_sources(pipeline, program, device, explained);
    const auto is_libclangs = [&](const Diagnostic& found) {
        return std::ranges::any_of(program.info->errors, [&](const Diagnostic& each) {
            return each.code == found.code && each.span == found.span;
        });
    };
    bool lacks_feature = false;
    for (const Diagnostic& found : explained.all()) {
        if (is_libclangs(found)) continue;
        diagnostics.add(found);
        lacks_feature = lacks_feature || found.severity == Severity::error;
    }
    if (lacks_feature) return diagnostics.merge(explained);
    // A linker names no place.
    for (const Diagnostic& each : program.info->errors) {
        if (each.code == Code("undefined-function")) return diagnostics.add(each);
    }
    if (compiled.refused_options)
        return diagnostics.add(in_calls(refused_options(program, compiled.log, device), program.allow.calls));
    for (const Diagnostic& each : build_errors(program.source, compiled.log))
        diagnostics.add(in_calls(each, program.allow.calls));
}

std::optional<AddressSpace> address_space(cl_kernel_arg_address_qualifier qualifier) {
    switch (qualifier) {
        case CL_KERNEL_ARG_ADDRESS_GLOBAL: return AddressSpace::global;
        case CL_KERNEL_ARG_ADDRESS_CONSTANT: return AddressSpace::constant;
        case CL_KERNEL_ARG_ADDRESS_LOCAL: return AddressSpace::local;
        default: return std::nullopt;
    }
}

cl::Kernel create_kernel(const cl::Program& program, const KernelInfo& kernel, const DeviceProfile& device,
                         const std::string& prefix = "") {
    const std::string listed = program.getInfo<CL_PROGRAM_KERNEL_NAMES>();
    const std::vector<std::string_view> names = split(listed, ';');
    // PoCL renames built-in functions by macros, and with them a kernel called `dot` or `step`.
    for (const std::string& name : {prefix + kernel.name, "_cl_" + kernel.name}) {
        if (std::ranges::find(names, name) != names.end()) return {program, name.c_str()};
    }
    fail(error("kernel-not-built", kernel.span,
               fmt::format("the compiler of {} built no kernel called '{}'", device.name, kernel.name))
             .help("look for an #if around it that tests a vendor's macro, or give it another name"));
}

BuiltKernel describe_kernel(const cl::Kernel& kernel, const cl::Device& device) {
    BuiltKernel built;
    built.max_group_size = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
    built.static_local_bytes = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
    built.argument_count = kernel.getInfo<CL_KERNEL_NUM_ARGS>();
    try {
        for (cl_uint i = 0; i < built.argument_count; ++i) {
            built.arguments.push_back({kernel.getArgInfo<CL_KERNEL_ARG_NAME>(i),
                                       kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(i),
                                       address_space(kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(i))});
        }
    } catch (const cl::Error& cause) {
        if (cause.err() != CL_KERNEL_ARG_INFO_NOT_AVAILABLE) throw;
        built.arguments.clear();
    }
    return built;
}

void build_all(Device::Handles& device, const Compiler& compiler, const Pipeline& pipeline,
               BuiltPipeline& built, Diagnostics& diagnostics) {
    const auto results = compile_programs(device, compiler, pipeline.programs, [&](uint32_t i) {
        return pipeline.programs[i].device == device.index && needs_building(pipeline, i);
    });
    bool all_built = true;
    for (uint32_t i = 0; i < results.size(); ++i) {
        const Program& program = pipeline.programs[i];
        if (!results[i]) continue;
        if (results[i]->program() == nullptr) {
            report_refusal(pipeline, program, *results[i], device.profile, diagnostics);
            all_built = false;
            continue;
        }
        calling_driver("probing the struct layouts of " + program.label, program.source.span,
                       [&] { confirm_layouts(device, compiler, pipeline, i, diagnostics); });
    }
    if (!all_built) return;
    for (const Kernel& kernel : pipeline.kernels) {
        if (kernel.info->host || !results[kernel.program]) {
            built.handles->kernels.emplace_back();
            built.kernels.emplace_back();
            continue;
        }
        calling_driver("kernel '" + kernel.info->name + "'", kernel.info->span, [&] {
            built.handles->kernels.push_back(
                create_kernel(results[kernel.program]->program, *kernel.info, device.profile));
            built.kernels.push_back(describe_kernel(built.handles->kernels.back(), device.device));
        });
    }
}

void build_part_kernels(Device::Handles& device, const Compiler& compiler, const Pipeline& pipeline,
                        const PartProgram& part, BuiltPipeline& built) {
    const Compiled compiled =
        compile_programs(device, compiler, {part.program}, [](uint32_t) { return true; })[0].value();
    for (const KernelId id : part.kernels) {
        const KernelInfo& kernel = *pipeline.kernels[id].info;
        if (compiled.program() == nullptr) {
            fail(error("unsafe-split", kernel.span,
                       fmt::format("'{}' cannot be split: the compiler of {} refuses what clpipe adds to it",
                                   kernel.name, device.profile.name))
                     .note(std::string(trimmed(compiled.log)))
                     .help("run the step on one device"));
        }
        built.handles->part_kernels[id] = calling_driver("kernel '" + kernel.name + "'", kernel.span, [&] {
            return create_kernel(compiled.program, kernel, device.profile, part_kernel_prefix);
        });
    }
}

/// The plain kernel is there to fall back on, so nothing here is an error.
BuiltVariant take_variant(const Device::Handles& device, const Compiled& compiled, const BuiltKernel& plain,
                          KernelVariant& variant) {
    if (compiled.program() == nullptr) {
        variant.obstacle = "the device's compiler refuses the variant";
        return {};
    }
    const cl::Kernel kernel = create_kernel(compiled.program, *variant.info, device.profile);
    const BuiltKernel built = describe_kernel(kernel, device.device);
    const Assumption* group = variant.find(Assumption::Kind::group);
    const uint64_t needed =
        std::min(plain.max_group_size, group != nullptr ? volume(group->size) : saturated);
    if (built.max_group_size >= needed && built.static_local_bytes <= plain.static_local_bytes)
        return {kernel, built.max_group_size};
    variant.obstacle = "the variant allows smaller groups or takes more local memory";
    return {};
}

void build_variants(Device::Handles& device, const Compiler& compiler, const Pipeline& pipeline,
                    BuiltPipeline& built) {
    Specialization wanted = wanted_variants(pipeline, device.profile, built.handles->options, device.index);
    if (wanted.steps.empty()) return;
    const auto results = compile_programs(device, compiler, wanted.programs, [](uint32_t) { return true; });
    for (KernelVariant& variant : wanted.variants) {
        built.handles->variants.push_back(
            calling_driver("kernel '" + variant.info->name + "'", variant.info->span, [&] {
                return take_variant(device, *results[variant.program], built.kernels[variant.kernel],
                                    variant);
            }));
    }
    built.specialization = std::make_shared<const Specialization>(std::move(wanted));
}

}  // namespace

Specialization wanted_variants(const Pipeline& pipeline, const DeviceProfile& device,
                               const BuildOptions& options, uint32_t index) {
    return options.never_specialize ? Specialization()
                                    : specialize(pipeline, device, options.specialize, index);
}

Path program_cache_folder(const BuildOptions& options) {
    const char* disabled = std::getenv("CLPIPE_NO_CACHE");
    const bool is_off =
        !options.use_cache || (disabled != nullptr && *disabled != '\0') || cache_folder().empty();
    return is_off ? Path() : cache_folder() / "programs";
}

const std::vector<cl::Kernel>& kernels_for_run(const Device::Handles& device, const Pipeline& pipeline,
                                               BuiltPipeline::Handles& built) {
    if (!std::exchange(built.has_run, true)) return built.kernels;
    std::map<uint32_t, cl::Program> rebuilt;
    for (size_t i = 0; i < pipeline.kernels.size(); ++i) {
        const Kernel& kernel = pipeline.kernels[i];
        const Program& source = pipeline.programs[kernel.program];
        if (source.device != device.index || !source.has_state()) continue;
        cl::Program& program = rebuilt[kernel.program];
        if (program() == nullptr) program = Compiler(device, built.options).build(source.source).program;
        built.kernels[i] = create_kernel(program, *kernel.info, device.profile);
    }
    return built.kernels;
}

BuiltPipeline build_pipeline(Device& device, const Pipeline& pipeline, const BuildOptions& options,
                             Diagnostics& diagnostics, const std::vector<PartProgram>& part_programs) {
    BuiltPipeline built{.device = &device, .handles = std::make_shared<BuiltPipeline::Handles>()};
    built.handles->options = options;
    const Compiler compiler(device.handles(), options);
    diagnostics.attempt([&] { build_all(device.handles(), compiler, pipeline, built, diagnostics); });
    for (const PartProgram& part : part_programs) {
        if (part.program.device == device.index() && !diagnostics.has_errors())
            diagnostics.attempt(
                [&] { build_part_kernels(device.handles(), compiler, pipeline, part, built); });
    }
    // The sanitizer optimises nothing, and its findings cite columns of the user's text.
    if (!diagnostics.has_errors() && !device.tracks_initialisation())
        diagnostics.attempt([&] { build_variants(device.handles(), compiler, pipeline, built); });
    return built;
}

}  // namespace clpipe
