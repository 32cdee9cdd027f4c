#include "capture/arguments.hpp"

#include <fmt/format.h>

#include "base/words.hpp"
#include "capture/places.hpp"
#include "check/rules.hpp"
#include "types/convert.hpp"

namespace clpipe::capture {
namespace {

/// Empty if it fits.
std::string wrong_kind(const Parameter& parameter, const TracedArgument& argument) {
    const std::string given = argument.value.empty()       ? "a null pointer for its value"
                              : argument.object != nullptr ? with_article(noun_for(*argument.object))
                              : argument.is_null()         ? "a null handle"
                              : argument.value.size() == sizeof(void*)
                                  ? "8 bytes that are no handle that a call has made"
                                  : bytes_text(argument.bytes) + " of data";
    const auto unless = [&](bool fits, const char* needed) {
        return fits ? "" : fmt::format("takes {}, but is given {}", needed, given);
    };
    const bool may_be_handle = argument.may_be_unseen && argument.object == nullptr &&
                               argument.bytes == sizeof(void*) && !argument.is_null();
    const TracedMemory* memory = argument.memory();
    switch (parameter.kind) {
        case Parameter::Kind::value:
            return unless(!argument.value.empty() && (memory == nullptr || memory->released), "a value");
        case Parameter::Kind::image:
            return unless(
                may_be_handle || (memory != nullptr && (memory->image || !memory->obstacle.empty())),
                "an image");
        case Parameter::Kind::sampler:
            return unless(may_be_handle || (argument.object != nullptr && argument.object->kind == 's'),
                          "a sampler");
        case Parameter::Kind::pointer:
            if (parameter.space == AddressSpace::local)
                return unless(argument.value.empty(), "a size of local memory and a null pointer");
            return unless(may_be_handle || argument.is_null() || (memory != nullptr && !memory->image),
                          "a buffer");
        case Parameter::Kind::unsupported: break;
    }
    return "";
}

/// This and the next give a message that goes on from the argument's name.
Cause wrong_size(const Parameter& parameter, const TracedArgument& argument) {
    const bool is_value = parameter.kind == Parameter::Kind::value;
    const auto refuse = [&](const std::string& message) {
        return error("argument-size", span_of(argument.site), message)
            .note("it is declared as " + parameter.spelling, parameter.span);
    };
    if (parameter.kind == Parameter::Kind::pointer && parameter.space == AddressSpace::local)
        return argument.bytes == 0 ? Cause(refuse(" is given 0 bytes of local memory")) : std::nullopt;
    if (parameter.kind == Parameter::Kind::unsupported || (is_value && !parameter.type)) return std::nullopt;
    const uint64_t needed = is_value ? parameter.type->size : sizeof(void*);
    if (argument.bytes == needed) return std::nullopt;
    Diagnostic problem =
        refuse(fmt::format(" takes {}, but is given {}", bytes_text(needed), argument.bytes));
    if (!is_value)
        return problem.help(
            "pass the size of the handle, such as sizeof(cl_mem), and not that of its contents");
    return problem.help(
        parameter.type->is_numeric()
            ? fmt::format("pass a cl_{}", parameter.type->name)
            : "use the cl_ types in the host's struct, which have the kernel's sizes and alignment");
}

/// No driver can tell. The bits of a small integer are a subnormal number, which no one passes on purpose.
Cause integer_for_real(const Parameter& parameter, const TracedArgument& argument) {
    const Type& type = parameter.type;
    if (parameter.kind != Parameter::Kind::value || !type || type->kind != TypeInfo::Kind::scalar ||
        type->size < sizeof(float) || !is_floating(type->scalar))
        return std::nullopt;
    const auto* bytes = reinterpret_cast<const std::byte*>(argument.value.data());
    const Int bits = to_integer(load(type->size == sizeof(float) ? Scalar::u32 : Scalar::u64, bytes), {});
    if (bits < 2 || bits >= 1 << 20) return std::nullopt;
    return warning("argument-kind", span_of(argument.site),
                   fmt::format(" is the {} {}, which has the bytes of the integer {}", type->name,
                               to_string(load(type->scalar, bytes)), to_string(bits)))
        .help(fmt::format("pass the address of a cl_{}", type->name));
}

/// Calls `visit` with each buffer whose elements a host may lay out differently, and their type in the
/// kernel.
template <typename Visit>
void for_each_padded_buffer(const Operation& launch, const Visit& visit) {
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const Parameter& parameter = launch.kernel->info->parameters[i];
        const TracedMemory* memory = launch.arguments[i].memory();
        if (memory == nullptr || parameter.kind != Parameter::Kind::pointer || !parameter.type ||
            parameter.type->size == 0)
            continue;
        if (parameter.type->kind == TypeInfo::Kind::record ||
            (parameter.type->kind == TypeInfo::Kind::vector && parameter.type->count == 3))
            visit(parameter, *memory);
    }
}

/// The size of the host's elements, if the buffer has a plausible one for each work-item, or for each of some
/// integer argument; else 0.
uint64_t host_element_bytes(const Operation& launch, const TracedMemory& memory, const TypeInfo& type) {
    std::vector<uint64_t> counts;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const Parameter& parameter = launch.kernel->info->parameters[i];
        if (parameter.kind == Parameter::Kind::value && parameter.type->kind == TypeInfo::Kind::scalar &&
            !is_floating(parameter.type->scalar))
            counts.push_back(to_integer(
                load(parameter.type, reinterpret_cast<const std::byte*>(launch.arguments[i].value.data())),
                {}));
    }
    counts.insert(counts.end(), {volume(launch.range.global), 1});
    for (const uint64_t count : counts) {
        const uint64_t each =
            count > 0 && memory.whole.bytes() % count == 0 ? memory.whole.bytes() / count : 0;
        if (each >= leaf_count(type) && each > type.size / 4 &&
            each < (count > 1 ? 2 * type.size : type.size))
            return each;
    }
    return 0;
}

std::string layout_text(const TypeInfo& type) {
    std::vector<std::string> fields;
    for (const Field& field : type.fields)
        fields.push_back(fmt::format("{} at byte {}", field.name, field.offset));
    return fmt::format("{} takes {} in the kernel{}", with_article(type.name), bytes_text(type.size),
                       fields.empty() ? "" : ", with " + listing(fields));
}

}  // namespace

Cause misfitting_argument(const TracedKernel& kernel, size_t index, const TracedArgument& argument) {
    const Parameter* parameter = kernel.info != nullptr ? &kernel.info->parameters[index] : nullptr;
    const auto what = [&] { return fmt::format("{} of '{}'", kernel.mention(index), kernel.name); };
    if (parameter != nullptr) {
        if (const std::string kinds = wrong_kind(*parameter, argument); !kinds.empty()) {
            Diagnostic problem = error("argument-kind", span_of(argument.site), what() + " " + kinds)
                                     .note("it is declared as " + parameter->spelling, parameter->span);
            const bool is_stray = argument.object == nullptr && argument.value.size() == sizeof(void*) &&
                                  parameter->space != AddressSpace::local;
            return is_stray ? problem.help("pass the address of the handle, as in &buffer") : problem;
        }
        Cause cause = wrong_size(*parameter, argument);
        if (!cause) cause = integer_for_real(*parameter, argument);
        if (cause) {
            cause->message.insert(0, what());
            return cause;
        }
    }
    const HostObject* object = argument.object;
    if (object == nullptr || (parameter != nullptr && parameter->kind == Parameter::Kind::value))
        return std::nullopt;
    if (object->released && !object->is_borrowed) return released_too_early(what(), *object, argument.site);
    if (differ_in_context(*object, kernel))
        return of_two_contexts(what(), *object, "the kernel", kernel, argument.site);
    return std::nullopt;
}

Cause unavailable_argument(const TracedKernel& kernel, SiteId launch) {
    for (size_t i = 0; i < kernel.arguments.size(); ++i) {
        const std::optional<TracedArgument>& argument = kernel.arguments[i];
        if (!argument || argument->is_faulty || argument->object == nullptr) continue;
        const auto what = [&] { return fmt::format("{} of '{}'", kernel.mention(i), kernel.name); };
        if (argument->object->released && !argument->object->is_borrowed)
            return released_too_early(what(), *argument->object, launch);
        const TracedMemory* memory = argument->memory();
        if (memory == nullptr || kernel.info == nullptr) continue;
        const Usage& usage = kernel.info->parameters[i].usage;
        for (const auto& [address, mapping] : memory->mappings) {
            // With a part mapped, the kernel may keep to the rest.
            if (mapping.area.bytes() != memory->whole.bytes() ||
                !(usage.write || (mapping.may_write && usage.read)))
                continue;
            return warning("still-mapped", span_of(launch), what() + " is still mapped")
                .note("it was mapped here", span_of(mapping.site))
                .help("call clEnqueueUnmapMemObject before the launch");
        }
    }
    return std::nullopt;
}

Cause misfitting_struct(const Operation& launch) {
    Cause found;
    for_each_padded_buffer(launch, [&](const Parameter& parameter, const TracedMemory& memory) {
        const uint64_t bytes = memory.whole.bytes();
        if (found || bytes % parameter.type->size == 0 ||
            host_element_bytes(launch, memory, *parameter.type) == 0)
            return;
        found = warning("struct-layout", span_of(memory.made),
                        fmt::format("this buffer has {}, which is no whole number of {}", bytes_text(bytes),
                                    parameter.type->name))
                    .note(layout_text(*parameter.type), parameter.span)
                    .note(fmt::format("'{}' gets it as '{}'", launch.kernel->name, parameter.name),
                          span_of(launch.site))
                    .help(
                        "use the cl_ types on the host, such as cl_float3, which have the kernel's sizes and "
                        "alignment");
    });
    return found;
}

void note_smaller_elements(const Operation& launch, Diagnostic& out_of_bounds) {
    for_each_padded_buffer(launch, [&](const Parameter& parameter, const TracedMemory& memory) {
        const uint64_t each = host_element_bytes(launch, memory, *parameter.type);
        if (each == 0 || each >= parameter.type->size) return;
        add_note(out_of_bounds,
                 fmt::format("'{}' has {} for each element, but {}; the host's type may differ",
                             parameter.name, bytes_text(each), layout_text(*parameter.type)),
                 span_of(memory.made));
    });
}

}  // namespace clpipe::capture
