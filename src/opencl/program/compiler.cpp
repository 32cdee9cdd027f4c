#include "opencl/program/compiler.hpp"

#include <cstdlib>

namespace clpipe {
namespace {

/// The device, its driver, and the variables through which drivers take further options.
std::string compiler_identity(const DeviceProfile& device) {
    std::string identity;
    for (const char* property :
         {"name", "vendor", "version", "driver_version", "platform_version", "extensions"}) {
        identity += device.text(property).value_or("") + '\n';
    }
    for (const char* variable : {"POCL_EXTRA_BUILD_FLAGS", "POCL_WORK_GROUP_METHOD", "AMD_OCL_BUILD_OPTIONS",
                                 "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
        if (const char* value = std::getenv(variable)) identity += value;
        identity += '\n';
    }
    return identity;
}

}  // namespace

Compiler::Compiler(const Device::Handles& device, const BuildOptions& options)
    : device_(device), cache_folder_(device.traits.loads_binaries ? program_cache_folder(options) : Path()) {}

std::string Compiler::key_of(std::string_view text, std::string_view options) const {
    return cache_key({text, device_.traits.build_options, options, compiler_identity(device_.profile)});
}

DiskCache Compiler::cache_for(const ProgramSource& source) const {
    return DiskCache(source.cacheable ? cache_folder_ : Path());
}

Compiled Compiler::build(const ProgramSource& source) const {
    const DiskCache cache = cache_for(source);
    const std::string key = key_of(source.text, source.options);
    if (const auto binary = cache.find(key)) {
        const cl::Program loaded = load(*binary, source.options);
        if (loaded() != nullptr) return {loaded};
    }
    Compiled compiled = compile(source.text, source.options);
    if (compiled.program() != nullptr && cache.is_on()) keep(cache, key, compiled.program);
    return compiled;
}

Compiled Compiler::compile(const std::string& text, const std::string& options) const {
    const cl::Program program(device_.context(), text);
    const cl_int status = clBuildProgram(program(), 1, &device_.device(),
                                         (device_.traits.build_options + options).c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS) {
        return {{},
                program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_.device),
                status == CL_INVALID_BUILD_OPTIONS};
    }
    check_call(status, "clBuildProgram");
    return {program};
}

/// Null when the driver no longer takes the binary.
cl::Program Compiler::load(const std::string& binary, const std::string& options) const {
    try {
        cl::Program program(device_.context(), {device_.device},
                            cl::Program::Binaries{{binary.begin(), binary.end()}});
        check_call(clBuildProgram(program(), 1, &device_.device(),
                                  (device_.traits.build_options + options).c_str(), nullptr, nullptr),
                   "clBuildProgram");
        return program;
    } catch (const cl::Error&) {
        return {};
    }
}

void Compiler::keep(const DiskCache& cache, const std::string& key, const cl::Program& program) const {
    // Each kernel adds as much to such an export as a hit saves on the whole program.
    constexpr size_t most_exported_kernels = 12;
    try {
        if (device_.traits.compiles_on_export &&
            program.getInfo<CL_PROGRAM_NUM_KERNELS>() > most_exported_kernels) {
            return;
        }
        const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
        if (!binary.empty()) cache.store(key, std::string(binary.begin(), binary.end()));
    } catch (const cl::Error&) {
        // The program is built, so a driver that gives no binary costs only time.
        return;
    }
}

}  // namespace clpipe
