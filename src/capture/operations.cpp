#include "capture/operations.hpp"

#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>

namespace clpipe::capture {
namespace {

using OperationKind = Operation::Kind;

/// Empty if a pipeline can say this launch.
std::string obstacle_to(const Operation& launch) {
    const TracedKernel& kernel = *launch.kernel;
    if (kernel.info == nullptr) return kernel.obstacle;
    if (kernel.has_hidden_pointers) return "it uses shared virtual memory";
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const TracedArgument& argument = launch.arguments[i];
        const Parameter& parameter = kernel.info->parameters[i];
        const auto because = [&](const std::string& reason) { return kernel.mention(i) + " is " + reason; };
        if (argument.is_shared_pointer) return because("in shared virtual memory");
        if (argument.is_faulty) return because("wrong");
        if (argument.memory() != nullptr && !argument.memory()->obstacle.empty())
            return because(argument.memory()->obstacle);
        if (parameter.kind == Parameter::Kind::unsupported) return because("a " + parameter.spelling);
        const bool is_value = parameter.kind == Parameter::Kind::value;
        if (is_value ? argument.value.size() != argument.bytes
                     : argument.object == nullptr && !argument.is_null())
            return because("not recorded");
    }
    return "";
}

/// The recorder's own reads of the command's arguments.
void add_snapshots(const TracedCall& call, trace::DataRole role, const Operation& command, History& history) {
    for (const SavedBytes& saved : call.saved) {
        const auto is_it = [&](const TracedArgument& each) {
            return each.memory() != nullptr &&
                   each.value ==
                       std::string_view(reinterpret_cast<const char*>(&saved.memory), sizeof saved.memory);
        };
        const auto argument = std::ranges::find_if(command.arguments, is_it);
        const TracedMemory* memory = argument != command.arguments.end() ? argument->memory() : nullptr;
        if (saved.role != role || memory == nullptr || !memory->obstacle.empty() ||
            saved.bytes.size() != memory->whole.bytes())
            continue;
        const bool is_before = role == trace::DataRole::before;
        const bool may_change =
            command.kind == OperationKind::launch &&
            std::ranges::any_of(command.arguments, [&](const TracedArgument& each) {
                return is_it(each) &&
                       command.kernel->info->parameters[&each - command.arguments.data()].usage.may_write;
            });
        if (is_before || may_change)
            history.operations.push_back({.kind = is_before ? OperationKind::found : OperationKind::left,
                                          .site = call.site,
                                          .area = memory->whole,
                                          .data = saved.bytes,
                                          .kernel = command.kernel});
    }
}

const Operation* add_command(const TracedCall& call, Operation command, History& history) {
    command.site = call.site;
    command.failed = !call.succeeded();
    if (!command.obstacle.empty()) command.kind = OperationKind::unknown;
    add_snapshots(call, trace::DataRole::before, command, history);
    const Operation& added = history.operations.emplace_back(std::move(command));
    add_snapshots(call, trace::DataRole::after, added, history);
    return &added;
}

const Operation* add_launch(const SeenCall& seen, History& history) {
    Operation launch{
        .kind = OperationKind::launch, .kernel = seen.at<TracedKernel>(1), .device = seen.device()};
    if (seen.call.succeeded()) ++history.launches;
    if (launch.kernel == nullptr)
        return add_command(seen.call, {.obstacle = "a launch of a kernel that was not recorded"}, history);
    for (const auto& argument : launch.kernel->arguments)
        launch.arguments.push_back(argument.value_or(TracedArgument{.is_faulty = true}));
    const std::optional<NDRange> range = range_of(seen.call);
    launch.range = range.value_or(NDRange{});
    std::string reason = obstacle_to(launch);
    if (reason.empty() && (!range || (range->local && volume(*range->local) == 0)))
        reason = "its range is wrong";
    if (!reason.empty())
        launch.obstacle = fmt::format("the kernel '{}', because {}", launch.kernel->name, reason);
    return add_command(seen.call, std::move(launch), history);
}

/// With the memory objects that it names as its arguments.
Operation command_on_memory(const SeenCall& seen, OperationKind kind) {
    Operation command{.kind = kind, .device = seen.device()};
    for (const SeenCall::Handle& handle : seen.handles) {
        if (handle.kind != 'm') continue;
        const uint64_t* word = &seen.call.enter.words()[handle.argument + 1];
        const TracedArgument argument{.value = {reinterpret_cast<const char*>(word), sizeof *word},
                                      .object = handle.object};
        command.arguments.push_back(argument);
        const std::string what =
            argument.memory() != nullptr ? argument.memory()->obstacle : "memory that was not recorded";
        if (!what.empty()) command.obstacle = fmt::format("{} on {}", seen.call.signature().name, what);
    }
    if (kind == OperationKind::unknown || !seen.call.succeeded())
        command.obstacle = seen.call.signature().name;
    return command;
}

const Operation* add_unmap(const SeenCall& seen, History& history) {
    auto* const memory = seen.at<TracedMemory>(1);
    if (memory == nullptr || !seen.call.succeeded()) return nullptr;
    const auto mapping = memory->mappings.extract(seen.call[2]);
    if (!mapping || !mapping.mapped().may_write) return nullptr;
    Operation write = command_on_memory(seen, OperationKind::write);
    write.area = mapping.mapped().area;
    write.data = seen.call.moved();
    write.is_mapped = true;
    const bool is_unchanged = write.data && write.data == mapping.mapped().contents;
    if (is_unchanged) write.kind = OperationKind::found;
    const Operation* added = add_command(seen.call, std::move(write), history);
    return is_unchanged ? nullptr : added;
}

const Operation* add_transfer(const SeenCall& seen, History& history) {
    const TracedCall& call = seen.call;
    const OperationKind kind = call.is_named("clEnqueueWrite")  ? OperationKind::write
                               : call.is_named("clEnqueueFill") ? OperationKind::fill
                               : call.is_named("clEnqueueCopy") ? OperationKind::copy
                                                                : OperationKind::read;
    if (kind == OperationKind::read && !call.succeeded()) return nullptr;
    Operation command = command_on_memory(seen, kind);
    const std::vector<Side> sides = sides_of(seen);
    if (sides.empty() || !command.obstacle.empty()) return add_command(call, std::move(command), history);
    command.area = sides.back().area;
    command.source = sides.front().area;
    command.data = call.function() == Api::clEnqueueFillBuffer ? call.enter.blob(2) : call.moved();
    command.is_mapped = call.is_named("clEnqueueMap");
    if (command.is_mapped) {
        sides[0].memory->mappings.emplace(
            call.result(),
            TracedMemory::Mapping{command.area, call[3] != CL_MAP_READ, call.site, command.data});
        if (call[3] != 0 && (call[3] & CL_MAP_READ) == 0) return nullptr;
    }
    return command.area.bytes() > 0 ? add_command(call, std::move(command), history) : nullptr;
}

}  // namespace

const Operation* add_operations(const SeenCall& seen, History& history) {
    const TracedCall& call = seen.call;
    if (is_launch(call.function())) return add_launch(seen, history);
    if (call.function() == Api::clEnqueueUnmapMemObject) return add_unmap(seen, history);
    if (call.is_named("clEnqueueNative") || call.is_named("clEnqueueAcquire") ||
        call.is_named("clEnqueueSVMMem"))
        return add_command(call, command_on_memory(seen, OperationKind::unknown), history);
    return call.is_named("clEnqueue") && call.index_of('m') ? add_transfer(seen, history) : nullptr;
}

void add_creation(const SeenCall& seen, const TracedMemory& memory, History& history) {
    if (!memory.obstacle.empty() || memory.whole.storage() != &memory || memory.whole.bytes() == 0) return;
    Operation creation{
        .kind = OperationKind::write, .site = memory.made, .area = memory.whole, .data = seen.call.moved()};
    creation.failed = !seen.call.succeeded();
    creation.device = seen.device();
    if (creation.failed) creation.kind = OperationKind::refused;
    if (creation.failed || (memory.flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) != 0)
        history.operations.push_back(creation);
}

}  // namespace clpipe::capture
