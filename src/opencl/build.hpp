#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/check.hpp"
#include "opencl/device.hpp"
#include "specialize/specialize.hpp"

namespace clpipe {

struct BuildOptions {
    bool use_cache = true;
    /// Specialises the launches for which the file does not say `specialize: false`.
    bool specialize = false;
    /// Specialises none, whatever the file and `specialize` say.
    bool never_specialize = false;
};

/// Empty when the cache is off.
Path program_cache_folder(const BuildOptions& options);

/// What `options` and the file ask for. It needs no driver.
Specialization wanted_variants(const Pipeline& pipeline, const DeviceProfile& device,
                               const BuildOptions& options, uint32_t index = 0);

struct BuiltPipeline {
    /// Parallels `Pipeline::kernels`. Those of other devices are empty.
    std::vector<BuiltKernel> kernels;
    /// Null when no step asks for it.
    std::shared_ptr<const Specialization> specialization;

    /// Only for a run: what `build_host_libraries` gave.
    std::vector<std::string> host_libraries;

    /// What it was built for.
    Device* device = nullptr;
    /// In that of the first of several devices: those of the others.
    std::vector<BuiltPipeline> others;

    struct Handles;
    std::shared_ptr<Handles> handles;
};

/// Builds each program that a step runs or that libclang found fault with, and confirms the
/// layouts of shared structs with a probe kernel. Unusable if it reported an error. Of a pipeline with
/// several devices, it builds only this one's programs.
BuiltPipeline build_pipeline(Device& device, const Pipeline& pipeline, const BuildOptions& options,
                             Diagnostics& diagnostics, const std::vector<PartProgram>& part_programs = {});

}  // namespace clpipe
