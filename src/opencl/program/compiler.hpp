#pragma once

#include <string>
#include <string_view>

#include "opencl/build.hpp"
#include "opencl/driver/handles.hpp"
#include "opencl/program/disk_cache.hpp"

namespace clpipe {

// NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
struct BuiltVariant {
    /// Null if the variant has an obstacle.
    cl::Kernel kernel;
    uint64_t max_group_size = 0;
};

struct BuiltPipeline::Handles {
    /// Parallels `Pipeline::kernels`.
    std::vector<cl::Kernel> kernels;
    /// Parallels `Specialization::variants`.
    std::vector<BuiltVariant> variants;
    /// Those of the `PartProgram`s.
    std::map<KernelId, cl::Kernel> part_kernels;
    BuildOptions options;
    bool has_run = false;
};

/// OpenCL initialises a program's global variables only when it is built. So for each run but the first,
/// this builds such programs again.
const std::vector<cl::Kernel>& kernels_for_run(const Device::Handles& device, const Pipeline& pipeline,
                                               BuiltPipeline::Handles& built);

// NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
struct Compiled {
    /// Null when the compiler refused the source.
    cl::Program program;
    std::string log;
    bool refused_options = false;
};

/// A device's compiler, behind the disk cache. Threads may use it at once.
class Compiler {
public:
    Compiler(const Device::Handles& device, const BuildOptions& options);

    /// Covers everything that the compiler's answer depends on.
    std::string key_of(std::string_view text, std::string_view options) const;
    Compiled build(const ProgramSource& source) const;
    /// Passes the cache by.
    Compiled compile(const std::string& text, const std::string& options) const;
    /// It is off for a source that has the driver read files, which no key covers.
    DiskCache cache_for(const ProgramSource& source) const;

private:
    cl::Program load(const std::string& binary, const std::string& options) const;
    void keep(const DiskCache& cache, const std::string& key, const cl::Program& program) const;

    const Device::Handles& device_;
    Path cache_folder_;
};

}  // namespace clpipe
