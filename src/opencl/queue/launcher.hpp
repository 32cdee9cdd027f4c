#pragma once

#include <optional>
#include <vector>

#include "opencl/memory/allocations.hpp"
#include "opencl/program/compiler.hpp"
#include "opencl/queue/queues.hpp"

namespace clpipe {

/// Enqueues kernels, and sets only the arguments that have changed.
class Launcher {
public:
    /// `kernels` parallels `Pipeline::kernels`.
    Launcher(const std::vector<cl::Kernel>& kernels, Allocations& allocations, Queues& queues);

    /// From now on, a launch takes its step's variant if that fits it. `built` must outlive the launcher.
    void use_variants(const BuiltPipeline& built);

    void add_part_kernels(const std::map<KernelId, cl::Kernel>& kernels);

    void launch(const Command& command, const Launch& launch);

private:
    /// What the driver has for one parameter.
    struct SetArgument {
        /// Absent before the first launch.
        std::optional<Binding::Kind> kind;
        ResourceId resource;
        std::vector<Range> ranges;
        /// A sampler's index, or the bytes of local memory.
        uint64_t number = 0;
        std::vector<std::byte> value;

        bool equals(const Argument& argument) const;
    };

    /// One `cl_kernel`, which remembers its arguments.
    struct Instance {
        cl::Kernel kernel;
        std::vector<SetArgument> arguments;

        bool has_memory_of(const Launch& launch) const;
    };

    /// How the launches of a kernel that may be in flight differ from the first of them.
    struct Spread {
        const cl::CommandQueue* queue = nullptr;
        NDRange range;
        bool over_queues = false;
        bool over_ranges = false;
    };

    /// A kernel that a loop launches on several sets of buffers, as after a swap, gets an instance for each.
    struct KernelState {
        std::vector<Instance> instances;
        size_t latest = 0;
        const Step* latest_step = nullptr;
        uint64_t misses = 0;
        Spread spread;
    };

    KernelState& choose_kernel(const Step& step, const Launch& launch);
    static size_t choose_instance(KernelState& state, const Launch& launch);
    void keep_ranges_apart(Spread& spread, const NDRange& range);
    void release_slices();
    void set(cl::Kernel& kernel, cl_uint index, const Argument& argument, SetArgument& current);

    Allocations& allocations_;
    Queues& queues_;
    /// The plain kernels, then the variants, and then the part kernels.
    std::vector<KernelState> kernels_;
    std::map<KernelId, size_t> part_indices_;
    /// Null without variants.
    const BuiltPipeline* specialized_ = nullptr;
};

}  // namespace clpipe
