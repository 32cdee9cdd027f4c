#include "opencl/launcher.hpp"

#include <algorithm>

#include "opencl/program/compiler.hpp"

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

Launcher::Launcher(const BuiltPipeline& built, Allocations& allocations, Queues& queues)
    : allocations_(allocations), queues_(queues) {
    for (const cl::Kernel& kernel : built.handles->kernels) kernels_.push_back({{Instance{kernel}}});
}

size_t Launcher::choose_instance(KernelState& state, const Launch& launch) {
    // Creating one costs as much as setting a hundred arguments.
    constexpr uint64_t misses_before_more = 64;
    constexpr size_t most_instances = 8;
    std::deque<Instance>& instances = state.instances;
    for (size_t i = 0; i < instances.size(); ++i) {
        if (instances[i].has_memory_of(launch)) return i;
    }
    if (++state.misses <= misses_before_more || instances.size() == most_instances) return state.latest;
    const cl::Kernel& first = instances.front().kernel;
    instances.push_back(
        {{first.getInfo<CL_KERNEL_PROGRAM>(), first.getInfo<CL_KERNEL_FUNCTION_NAME>().c_str()}});
    return instances.size() - 1;
}

void Launcher::launch(const Command& command, const Launch& launch) {
    KernelState& state = kernels_[launch.kernel];
    const bool is_unchanged = command.repeated && state.latest_step == command.step;
    if (!is_unchanged) state.latest = choose_instance(state, launch);
    state.latest_step = command.step;
    Instance& instance = state.instances[state.latest];
    instance.arguments.resize(launch.arguments.size());
    if (queues_.can_feed()) {
        if (try_feeding(instance, launch, *command.step, is_unchanged)) return;
        queues_.end_series();
    }

    queues_.feeder().settle();
    for (cl_uint i = 0; !is_unchanged && i < launch.arguments.size(); ++i) {
        if (instance.arguments[i].equals(launch.arguments[i])) continue;
        set(instance.kernel, i, launch.arguments[i], instance.arguments[i]);
    }
    instance.range = launch.range;
    queues_.enqueue([&](const QueueSlot& slot) {
        enqueue_kernel(slot.queue, instance.kernel, launch.range, slot.waits, slot.event);
    });
}

/// A new range or a new buffer is never fed, so a driver that refuses it is reported with the pass.
bool Launcher::try_feeding(Instance& instance, const Launch& launch, const Step& step, bool is_unchanged) {
    if (launch.range != instance.range) return false;
    PlainLaunch plain{.step = &step, .kernel = &instance.kernel, .range = launch.range};
    for (cl_uint i = 0; !is_unchanged && i < launch.arguments.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        if (instance.arguments[i].equals(argument)) continue;
        const bool is_small_value = instance.arguments[i].kind == Binding::Kind::value &&
                                    argument.value.size() <= plain.values[0].bytes.size();
        if (!is_small_value || plain.value_count == plain.values.size()) return false;
        PlainLaunch::NewValue& value = plain.values[plain.value_count++];
        value.index = i;
        value.size = argument.value.size();
        std::copy(argument.value.begin(), argument.value.end(), value.bytes.begin());
    }
    for (size_t n = 0; n < plain.value_count; ++n) {
        const cl_uint index = plain.values[n].index;
        instance.arguments[index].value = launch.arguments[index].value;
    }
    queues_.feed(plain);
    return true;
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
                current.slice = allocations_.slice(argument.memory);
                kernel.setArg(index, current.slice);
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
