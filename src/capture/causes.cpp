#include "capture/causes.hpp"

#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/words.hpp"
#include "capture/places.hpp"
#include "check/rules.hpp"

namespace clpipe::capture {
namespace {

using Handle = SeenCall::Handle;

/// "the queue", "the target buffer" or "event 2 of its list"
std::string mention_of(const SeenCall& seen, const Handle& handle) {
    const bool fits = handle.object != nullptr && handle.object->kind == handle.kind;
    const std::string noun = fits ? noun_for(*handle.object) : noun_of(handle.kind);
    if (handle.item) return fmt::format("{} {} of its list", noun, *handle.item);
    const bool is_side = handle.kind == 'm' && seen.call.is_named("clEnqueueCopy");
    return (!is_side ? "the " : handle.argument == 1 ? "the source " : "the target ") + noun;
}

Diagnostic failing(const SeenCall& seen, std::string cause) {
    return error("failed-call", span_of(seen.call.site), std::move(cause));
}

Cause bad_handle(const SeenCall& seen) {
    const TracedCall& call = seen.call;
    for (const Handle& handle : seen.handles) {
        const std::string what = mention_of(seen, handle);
        if (handle.value == 0) {
            return failing(seen, what + " is null")
                .help(call.is_named("clRelease")
                          ? "this is harmless, but test the handle first"
                          : "make it before this call, and test that call's error code");
        }
        if (handle.object != nullptr && handle.object->kind != handle.kind) {
            return failing(seen,
                           fmt::format("{} is given as {}", with_article(noun_for(*handle.object)), what))
                .note("it was made here", span_of(handle.object->made));
        }
    }
    const auto devices = call.enter.items<uint64_t>(call.index_of('D').value_or(trace::answer));
    if (std::ranges::count(devices, 0) == 0 && (!call.index_of('d') || call[*call.index_of('d')] != 0))
        return std::nullopt;
    return failing(seen, "the device is null")
        .help("test the error code of clGetDeviceIDs: this machine may have no device of that type");
}

Cause bad_wait_list(const SeenCall& seen) {
    const TracedCall& call = seen.call;
    const auto list = call.index_of('E');
    if (!list || (call[*list - 1] == 0) == (call[*list] == 0)) return std::nullopt;
    return failing(seen, call[*list] == 0 ? "the wait list is a null pointer, but its length is not 0"
                                          : "the wait list has a length of 0, but is no null pointer");
}

Cause short_pitch(const SeenCall& seen) {
    const TracedCall& call = seen.call;
    TracedMemory made;
    uint64_t pitch = 0;
    if (call.is_named("clCreateImage")) {
        describe_memory(seen, nullptr, made);
        const auto description = call.enter.items<cl_image_desc>(call.index_of('i').value_or(trace::answer));
        pitch = !description.empty() ? description[0].image_row_pitch
                : call.index_of('i') ? 0
                                     : call[call.function() == Api::clCreateImage2D ? 5 : 6];
    } else if (call.function() == Api::clEnqueueReadImage || call.function() == Api::clEnqueueWriteImage) {
        for (const Side& side : sides_of(seen)) made.whole = side.area;
        pitch = call[5];
    }
    if (pitch == 0 || pitch >= made.whole.size[0]) return std::nullopt;
    return failing(seen, fmt::format("the row pitch is {}, but a row takes {}", bytes_text(pitch),
                                     made.whole.size[0]))
        .help("give the pitch in bytes, or 0 if the rows have no gaps");
}

Cause unknown_handle(const SeenCall& seen) {
    const auto unknown = std::ranges::find(seen.handles, nullptr, &Handle::object);
    if (unknown == seen.handles.end()) return std::nullopt;
    return failing(seen, fmt::format("{} is {:#x}, which no call of this process has made",
                                     mention_of(seen, *unknown), unknown->value))
        .help("look for a variable that was never set, or for its address in place of its value");
}

Cause unset_argument(const SeenCall& seen, const TracedKernel& kernel, const History& history) {
    const auto unset = std::ranges::find_if(kernel.arguments, [](const auto& each) { return !each; });
    if (unset == kernel.arguments.end()) return std::nullopt;
    const size_t index = unset - kernel.arguments.begin();
    Diagnostic problem = error("unbound-argument", span_of(seen.call.site),
                               fmt::format("{} of '{}' was never set", kernel.mention(index), kernel.name));
    const auto has_it = [&](const std::unique_ptr<HostObject>& object) {
        const auto* twin = dynamic_cast<const TracedKernel*>(object.get());
        return twin != nullptr && twin->name == kernel.name && index < twin->arguments.size() &&
               twin->arguments[index];
    };
    if (const auto last = std::find_if(history.objects.rbegin(), history.objects.rend(), has_it);
        last != history.objects.rend()) {
        const auto* twin = dynamic_cast<const TracedKernel*>(last->get());
        return problem
            .note("it was set on another kernel object of that name", span_of(twin->arguments[index]->site))
            .note("the launched object was made here", span_of(kernel.made))
            .help(
                "each clCreateKernel gives an object with arguments of its own; set them on the one that is "
                "launched");
    }
    if (kernel.info != nullptr) problem.note("it is declared here", kernel.info->parameters[index].span);
    return problem.help("call clSetKernelArg for each of its parameters");
}

Cause bad_launch(const SeenCall& seen, const History& history) {
    const TracedCall& call = seen.call;
    const auto* kernel = seen.at<TracedKernel>(1);
    if (Cause cause = kernel != nullptr ? unset_argument(seen, *kernel, history) : std::nullopt) return cause;
    if (call.function() == Api::clEnqueueTask) return std::nullopt;
    if (call[2] < 1 || call[2] > 3)
        return failing(seen, fmt::format("the launch has {} dimensions, and can have 1 to 3", call[2]));
    const std::optional<NDRange> range = range_of(call);
    if (!range) return failing(seen, "the global size is a null pointer");
    if (volume(range->global) == 0)
        return failing(seen, "the global size is 0, which needs OpenCL 2.1")
            .help("skip the launch when there is no work");
    if (const KernelInfo* info = kernel != nullptr ? kernel->info : nullptr;
        info != nullptr && info->required_group && !range->local &&
        call.status() == CL_INVALID_WORK_GROUP_SIZE) {
        return error("required-group-size", span_of(call.site),
                     fmt::format("'{}' requires groups of {}, but the local size is a null pointer",
                                 info->name, to_string(*info->required_group, range->dimensions)))
            .help("pass that size, since not every driver takes it from the kernel");
    }
    if (range->local && volume(*range->local) == 0)
        return failing(seen, "the local size has a 0 in it")
            .help("pass a null pointer to let the driver choose");
    return std::nullopt;
}

Cause outside_memory(const SeenCall& seen, const Side& side) {
    const TracedMemory& memory = *side.memory;
    const auto refuse = [&](const std::string& cause) {
        return failing(seen, cause).note("it was made here", span_of(memory.made));
    };
    if (!memory.obstacle.empty()) return std::nullopt;
    if (side.wants_image != memory.image.has_value())
        return refuse(side.wants_image ? "the call takes an image, but is given a buffer"
                                       : "the call takes a buffer, but is given an image");
    if (side.area.bytes() == 0)
        return refuse(side.wants_image || side.area.size[0] > 0
                          ? "the region has a side of 0; a side that is not used has to be 1"
                          : "the size is 0");
    for (size_t axis = 0; memory.image && axis < 3; ++axis) {
        if (saturating_add(side.pixels.origin[axis], side.pixels.size[axis]) <= memory.image->size[axis])
            continue;
        return refuse(fmt::format("the region {} at {} does not fit the image of {}",
                                  to_string(side.pixels.size, 3), to_string(side.pixels.origin, 3),
                                  to_string(memory.image->size, 3)));
    }
    if (side.area.row_pitch < side.area.size[0])
        return refuse(fmt::format("the row pitch is {}, but a row has {}", side.area.row_pitch,
                                  bytes_text(side.area.size[0])));
    if (side.area.hull().end <= memory.whole.hull().end) return std::nullopt;
    return refuse(fmt::format("it covers {} from offset {}, but the buffer has {}",
                              bytes_text(side.area.hull().size()), side.area.offset - memory.whole.offset,
                              memory.whole.bytes()));
}

Cause bad_transfer(const SeenCall& seen) {
    const TracedCall& call = seen.call;
    const std::vector<Side> sides = sides_of(seen);
    for (const Side& side : sides) {
        if (Cause cause = outside_memory(seen, side)) return cause;
    }
    if (sides.empty()) return std::nullopt;
    if (call.status() == CL_MEM_COPY_OVERLAP)
        return error("overlapping-copy", span_of(call.site), "the source and the target overlap")
            .help("copy by way of a second buffer");
    if (call.function() == Api::clEnqueueFillBuffer && call[3] > 0 &&
        (call[4] % call[3] != 0 || call[5] % call[3] != 0 || !std::has_single_bit(call[3])))
        return failing(
            seen,
            fmt::format(
                "the pattern has {}; that has to be a power of 2 that divides the offset {} and the size {}",
                bytes_text(call[3]), call[4], call[5]));
    const bool is_map = call.is_named("clEnqueueMap");
    const bool reads = call.is_named("clEnqueueRead") || (is_map && (call[3] & CL_MAP_READ) != 0);
    const bool writes = call.is_named("clEnqueueWrite") || (is_map && call[3] != CL_MAP_READ);
    if (!is_map && (reads || writes) && call[*call.index_of('E') - 2] == 0)
        return failing(seen, "the host's pointer is null");
    const uint64_t forbidding = (reads ? CL_MEM_HOST_WRITE_ONLY : 0) | (writes ? CL_MEM_HOST_READ_ONLY : 0) |
                                (reads || writes ? CL_MEM_HOST_NO_ACCESS : 0);
    if ((sides[0].memory->flags & forbidding) == 0) return std::nullopt;
    return failing(seen,
                   fmt::format("a CL_MEM_HOST_ flag of the {} forbids this", noun_for(*sides[0].memory)))
        .note("it was made here", span_of(sides[0].memory->made));
}

Cause bad_sub_buffer(const SeenCall& seen, const TracedMemory& parent) {
    if (parent.whole.memory != &parent)
        return failing(seen, "the buffer is itself a sub-buffer")
            .help("start from its parent, and add the offsets");
    TracedMemory part;
    describe_memory(seen, &parent, part);
    if (Cause cause = outside_memory(seen, {seen.at<TracedMemory>(0), part.whole})) return cause;
    if (seen.call.status() != CL_MISALIGNED_SUB_BUFFER_OFFSET || seen.device() == nullptr)
        return std::nullopt;
    return error(
               "sub-buffer-alignment", span_of(seen.call.site),
               fmt::format("it starts at byte {}, but {} needs a multiple of {}", part.whole.offset,
                           seen.device()->name, seen.device()->number("mem_base_addr_align").value_or(0) / 8))
        .help("start at such a multiple, or pass the whole buffer and an offset to the kernel");
}

Cause bad_new_memory(const SeenCall& seen) {
    const TracedCall& call = seen.call;
    if (const auto* parent = seen.at<TracedMemory>(0)) return bad_sub_buffer(seen, *parent);
    if (!call.is_named("clCreateBuffer") && !call.is_named("clCreateImage")) return std::nullopt;
    TracedMemory memory;
    describe_memory(seen, nullptr, memory);
    const bool wants_pointer = (memory.flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) != 0;
    if (wants_pointer != (call[*call.index_of('r') - 1] != 0)) {
        return failing(seen,
                       wants_pointer
                           ? "the flags ask for the host's memory, but its pointer is null"
                           : "a host pointer is given without CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR");
    }
    if (std::popcount(memory.flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) > 1 ||
        ((memory.flags & CL_MEM_USE_HOST_PTR) != 0 &&
         (memory.flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)) != 0))
        return failing(seen, fmt::format("the flags {:#x} hold two that exclude each other", memory.flags));
    if (memory.obstacle.empty() && memory.whole.bytes() == 0) return failing(seen, "the size is 0");
    return std::nullopt;
}

Cause failed_build(const SeenCall& seen, CapturedSources& sources) {
    const std::string log(trimmed(seen.call.leave.text(trace::build_log)));
    const auto* program = seen.at<TracedProgram>(0);
    if (seen.call.status() == CL_INVALID_BUILD_OPTIONS || seen.call.status() == CL_INVALID_COMPILER_OPTIONS)
        return error("build-options", span_of(seen.call.site),
                     fmt::format("the driver refuses the options '{}'{}", seen.call.enter.text(3),
                                 log.empty() ? "" : "\n" + log.substr(0, log.find('\n'))));
    if (!seen.call.leave.blob(trace::build_log)) return std::nullopt;
    constexpr size_t longest_log = 2000;
    Diagnostic problem = error("compile-error", span_of(seen.call.site), "the source does not build");
    if (program != nullptr && !program->units.empty() && seen.device() != nullptr) {
        const std::optional<Diagnostic>& first =
            sources.read(program->units, *seen.device(), "source").first_error;
        if (first) problem.note(first->message, first->span);
    }
    return problem.note("the driver's log:\n" + log.substr(0, longest_log));
}

Cause missing_kernel(const SeenCall& seen, const TracedProgram& program, CapturedSources& sources) {
    if (!program.is_built)
        return failing(seen, "the program has not been built")
            .note("it was made here", span_of(program.made))
            .help("call clBuildProgram first");
    if (seen.call.status() != CL_INVALID_KERNEL_NAME) return std::nullopt;
    const std::string name = seen.call.enter.text(1);
    std::vector<std::string> names;
    const auto info = program.units.empty() || seen.device() == nullptr
                          ? nullptr
                          : sources.read(program.units, *seen.device(), "source").info;
    for (size_t i = 0; info && i < info->kernels.size(); ++i) names.push_back(info->kernels[i].name);
    return error("unknown-kernel", span_of(seen.call.site),
                 fmt::format("the program has no kernel '{}'", name))
        .note("it was made here", span_of(program.made))
        .suggest(name, names);
}

Cause particular_cause(const SeenCall& seen, const History& history, CapturedSources& sources) {
    const TracedCall& call = seen.call;
    if (is_launch(call.function())) return bad_launch(seen, history);
    if (call.signature().result == 'm') return bad_new_memory(seen);
    if (call.leave && call.needed_bytes() != 0)
        return failing(
            seen, fmt::format("the answer takes {}, but the program has room for {}",
                              bytes_text(call.needed_bytes()), call[call.signature().arguments.size() - 3]));
    switch (call.function()) {
        case Api::clBuildProgram:
        case Api::clCompileProgram:
        case Api::clLinkProgram: return failed_build(seen, sources);
        case Api::clCreateKernel:
        case Api::clCreateKernelsInProgram:
            return seen.at<TracedProgram>(0) != nullptr
                       ? missing_kernel(seen, *seen.at<TracedProgram>(0), sources)
                       : std::nullopt;
        case Api::clSetKernelArg: {
            const auto* kernel = seen.at<TracedKernel>(0);
            if (kernel == nullptr || call[1] < kernel->arguments.size()) return std::nullopt;
            return error("unknown-argument", span_of(call.site),
                         fmt::format("'{}' has {}, counted from 0, so there is no argument {}", kernel->name,
                                     counted(kernel->arguments.size(), "parameter"), call[1]));
        }
        case Api::clGetEventProfilingInfo: {
            const auto* event = seen.at<TracedEvent>(0);
            if (event == nullptr || event->queue == nullptr ||
                call.status() != CL_PROFILING_INFO_NOT_AVAILABLE)
                return std::nullopt;
            if ((event->queue->properties & CL_QUEUE_PROFILING_ENABLE) != 0)
                return failing(seen, "the command has not ended yet").help("call clWaitForEvents first");
            return failing(seen, "its queue was made without CL_QUEUE_PROFILING_ENABLE")
                .note("the queue was made here", span_of(event->queue->made));
        }
        case Api::clEnqueueUnmapMemObject: {
            const auto* memory = seen.at<TracedMemory>(1);
            if (memory == nullptr || memory->mappings.contains(call[2])) return std::nullopt;
            return failing(seen, "the pointer is not from a map of this " + noun_for(*memory) +
                                     ", or is unmapped already");
        }
        default: return bad_transfer(seen);
    }
}

}  // namespace

Diagnostic released_too_early(const std::string& what, const HostObject& object, SiteId use) {
    return error("use-after-release", span_of(use), what + " has been released")
        .note("its last reference was released here", span_of(*object.released))
        .note("it was made here", span_of(object.made))
        .help("release it once, after its last use");
}

Diagnostic of_two_contexts(const std::string& what, const HostObject& object, const std::string& other_what,
                           const HostObject& other, SiteId use) {
    return error("wrong-context", span_of(use),
                 fmt::format("{} belongs to another context than {}", what, other_what))
        .note(fmt::format("the {} was made here", noun_for(object)), span_of(object.made))
        .note("its context was made here", span_of(object.context->made))
        .note(fmt::format("the {}'s context was made here", noun_for(other)), span_of(other.context->made))
        .help("make one context, and use it for everything that meets in a call");
}

bool differ_in_context(const HostObject& a, const HostObject& b) {
    return a.context != nullptr && b.context != nullptr && a.context != b.context;
}

Cause misuse_in(const SeenCall& seen) {
    const Handle* first = nullptr;
    for (const Handle& handle : seen.handles) {
        const HostObject* object = handle.object;
        if (object == nullptr || object->kind != handle.kind) continue;
        if (object->released && !object->is_borrowed) {
            Diagnostic problem = released_too_early(mention_of(seen, handle), *object, seen.call.site);
            const bool may_live_on = (object->kind == 'c' || object->kind == 'p') && seen.call.succeeded();
            if (may_live_on) problem.severity = Severity::warning;
            return problem;
        }
        if (first != nullptr && differ_in_context(*object, *first->object))
            return of_two_contexts(mention_of(seen, handle), *object, mention_of(seen, *first),
                                   *first->object, seen.call.site);
        if (first == nullptr) first = &handle;
    }
    Cause cause = bad_wait_list(seen);
    // Many programs pass an empty vector's data, and many drivers let that pass.
    if (cause && seen.call.succeeded()) cause->severity = Severity::warning;
    return cause ? cause : short_pitch(seen);
}

Cause cause_of_failure(const SeenCall& seen, const History& history, CapturedSources& sources) {
    if (Cause cause = bad_handle(seen)) return cause;
    if (Cause cause = particular_cause(seen, history, sources)) return cause;
    // An extension may have made it.
    return history.extensions.empty() ? unknown_handle(seen) : std::nullopt;
}

}  // namespace clpipe::capture
