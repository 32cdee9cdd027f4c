#include "opencl/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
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

/// Parallels `Pipeline::programs`; absent for those that need no building.
std::vector<std::optional<Compiled>> compile_programs(Device::Handles& device, const Compiler& compiler,
                                                      const Pipeline& pipeline) {
    constexpr size_t most_kept = 256;
    std::vector<std::optional<Compiled>> results(pipeline.programs.size());
    std::vector<std::string> keys(results.size());
    std::vector<uint32_t> missing;
    const auto may_share = [&](uint32_t i) {
        return pipeline.programs[i].source.cacheable && !pipeline.programs[i].has_state();
    };
    for (uint32_t i = 0; i < results.size(); ++i) {
        if (!needs_building(pipeline, i)) continue;
        keys[i] = compiler.key_of(pipeline.programs[i].source.text, pipeline.programs[i].source.options);
        const auto known = may_share(i) ? device.programs.find(keys[i]) : device.programs.end();
        if (known != device.programs.end()) results[i] = Compiled{known->second};
        if (known == device.programs.end()) missing.push_back(i);
    }
    parallel_for(missing.size(), device.traits.is_thread_safe ? core_count() : 1, [&](uint64_t task) {
        const Program& program = pipeline.programs[missing[task]];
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

cl::Kernel create_kernel(const cl::Program& program, const KernelInfo& kernel, const DeviceProfile& device) {
    const std::string listed = program.getInfo<CL_PROGRAM_KERNEL_NAMES>();
    const std::vector<std::string_view> names = split(listed, ';');
    // PoCL renames built-in functions by macros, and with them a kernel called `dot` or `step`.
    for (const std::string& name : {kernel.name, "_cl_" + kernel.name}) {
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
    const auto results = compile_programs(device, compiler, pipeline);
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
        if (kernel.info->host) {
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

}  // namespace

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
        if (!source.has_state()) continue;
        cl::Program& program = rebuilt[kernel.program];
        if (program() == nullptr) program = Compiler(device, built.options).build(source.source).program;
        built.kernels[i] = create_kernel(program, *kernel.info, device.profile);
    }
    return built.kernels;
}

BuiltPipeline build_pipeline(Device& device, const Pipeline& pipeline, const BuildOptions& options,
                             Diagnostics& diagnostics) {
    BuiltPipeline built{.handles = std::make_shared<BuiltPipeline::Handles>()};
    built.handles->options = options;
    const Compiler compiler(device.handles(), options);
    diagnostics.attempt([&] { build_all(device.handles(), compiler, pipeline, built, diagnostics); });
    return built;
}

}  // namespace clpipe
