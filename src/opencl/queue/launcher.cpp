#include "opencl/queue/launcher.hpp"

namespace clpipe {

bool Launcher::SetArgument::equals(const Argument& argument) const {
    if (kind != argument.kind) return false;
    switch (argument.kind) {
        case Binding::Kind::memory:
            return resource == argument.memory.resource && ranges == argument.memory.region.ranges;
        case Binding::Kind::sampler: return number == argument.sampler;
        case Binding::Kind::local: return number == argument.local_bytes;
        case Binding::Kind::value: return value == argument.value;
        case Binding::Kind::null: break;
    }
    return true;
}

bool Launcher::Instance::has_memory_of(const Launch& launch) const {
    for (size_t i = 0; i < arguments.size(); ++i) {
        const Argument& wanted = launch.arguments[i];
        if (wanted.kind == Binding::Kind::memory && !arguments[i].equals(wanted)) return false;
    }
    return true;
}

Launcher::Launcher(const std::vector<cl::Kernel>& kernels, Allocations& allocations, Queues& queues)
    : allocations_(allocations), queues_(queues) {
    for (const cl::Kernel& kernel : kernels) kernels_.push_back({{Instance{kernel}}});
}

void Launcher::use_variants(const BuiltPipeline& built) {
    // A library's caller may have made a buffer over memory of its own.
    for (ResourceId id; id < allocations_.pipeline().resources.size(); ++id) {
        const cl::Buffer& buffer = allocations_.buffer(id);
        if (buffer() == nullptr) continue;
        const auto address = reinterpret_cast<uintptr_t>(buffer.getInfo<CL_MEM_HOST_PTR>());
        if ((address | buffer.getInfo<CL_MEM_OFFSET>()) % assumed_alignment_bytes != 0) return;
    }
    specialized_ = &built;
    for (const BuiltVariant& variant : built.handles->variants)
        kernels_.push_back({{Instance{variant.kernel}}});
}

void Launcher::add_part_kernels(const std::map<KernelId, cl::Kernel>& kernels) {
    for (const auto& [id, kernel] : kernels) {
        part_indices_[id] = kernels_.size();
        kernels_.push_back({{Instance{kernel}}});
    }
}

Launcher::KernelState& Launcher::choose_kernel(const Step& step, const Launch& launch) {
    if (launch.is_adapted) return kernels_[part_indices_.at(launch.kernel)];
    KernelState& plain = kernels_[launch.kernel];
    if (specialized_ == nullptr) return plain;
    const Specialization& all = *specialized_->specialization;
    const auto found = all.steps.find(step.id);
    if (found == all.steps.end() || !found->second.variant) return plain;
    const uint32_t index = *found->second.variant;
    const KernelVariant& variant = all.variants[index];
    // Some drivers launch larger groups than they report, but only if the kernel happens to fit.
    const bool has_room =
        !launch.range.local || variant.find(Assumption::Kind::group) != nullptr ||
        volume(*launch.range.local) <= specialized_->handles->variants[index].max_group_size;
    if (!variant.obstacle.empty() || !has_room || !variant.fits(launch, allocations_.pipeline()))
        return plain;
    return kernels_[specialized_->kernels.size() + index];
}

size_t Launcher::choose_instance(KernelState& state, const Launch& launch) {
    // Creating one costs as much as setting a hundred arguments.
    constexpr uint64_t misses_before_more = 64;
    constexpr size_t most_instances = 8;
    std::vector<Instance>& instances = state.instances;
    for (size_t i = 0; i < instances.size(); ++i) {
        if (instances[i].has_memory_of(launch)) return i;
    }
    if (++state.misses <= misses_before_more || instances.size() == most_instances) return state.latest;
    const cl::Kernel& first = instances.front().kernel;
    instances.push_back(
        {{first.getInfo<CL_KERNEL_PROGRAM>(), first.getInfo<CL_KERNEL_FUNCTION_NAME>().c_str()}});
    return instances.size() - 1;
}

void Launcher::keep_ranges_apart(Spread& spread, const NDRange& range) {
    const cl::CommandQueue* queue = &queues_.current_queue();
    if (spread.queue == nullptr) spread = {queue, range};
    spread.over_queues |= spread.queue != queue;
    spread.over_ranges |= spread.range != range;
    if (!spread.over_queues || !spread.over_ranges) return;
    queues_.drain();
    spread = {queue, range};
}

void Launcher::release_slices() {
    queues_.drain();
    for (KernelState& state : kernels_) {
        state.latest_step = nullptr;
        for (Instance& instance : state.instances) instance.arguments.clear();
    }
    allocations_.release_slices();
}

void Launcher::launch(const Command& command, const Launch& launch) {
    if (allocations_.has_too_many_slices()) release_slices();
    KernelState& state = choose_kernel(*command.step, launch);
    if (!allocations_.device().traits.overlaps_ranges) keep_ranges_apart(state.spread, launch.range);
    const bool is_unchanged = command.repeated && state.latest_step == command.step;
    if (!is_unchanged) state.latest = choose_instance(state, launch);
    state.latest_step = command.step;
    Instance& instance = state.instances[state.latest];
    instance.arguments.resize(launch.arguments.size());
    for (cl_uint i = 0; !is_unchanged && i < launch.arguments.size(); ++i) {
        if (instance.arguments[i].equals(launch.arguments[i])) continue;
        set(instance.kernel, i, launch.arguments[i], instance.arguments[i]);
    }
    const NDRange& range = launch.range;
    const auto sizes = [&](const Size3& size) {
        if (range.dimensions == 1) return cl::NDRange(size[0]);
        return range.dimensions == 2 ? cl::NDRange(size[0], size[1]) : cl::NDRange(size[0], size[1], size[2]);
    };
    queues_.enqueue([&](const QueueSlot& slot) {
        slot.queue.enqueueNDRangeKernel(
            instance.kernel, range.offset == Size3{} ? cl::NullRange : sizes(range.offset),
            sizes(range.global), range.local ? sizes(*range.local) : cl::NullRange, slot.waits, slot.event);
    });
}

void Launcher::set(cl::Kernel& kernel, cl_uint index, const Argument& argument, SetArgument& current) {
    current.kind = argument.kind;
    switch (argument.kind) {
        case Binding::Kind::memory:
            current.resource = argument.memory.resource;
            current.ranges = argument.memory.region.ranges;
            if (argument.memory.region.is_whole()) {
                kernel.setArg(index, allocations_.object(current.resource));
            } else {
                kernel.setArg(index, allocations_.slice(argument.memory));
            }
            break;
        case Binding::Kind::sampler:
            current.number = argument.sampler;
            kernel.setArg(index, allocations_.sampler(argument.sampler));
            break;
        case Binding::Kind::local:
            current.number = argument.local_bytes;
            kernel.setArg(index, cl::Local(argument.local_bytes));
            break;
        case Binding::Kind::value:
            current.value = argument.value;
            kernel.setArg(index, argument.value.size(), argument.value.data());
            break;
        case Binding::Kind::null: kernel.setArg(index, cl::Buffer());
    }
}

}  // namespace clpipe
