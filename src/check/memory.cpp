#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "check/check.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

/// Images get no guard bands.
uint64_t allocated_bytes(const Resource& resource, uint64_t band_bytes) {
    return saturating_add(resource.layout.bytes(), resource.image ? 0 : 2 * band_bytes);
}

std::string size_text(uint64_t bytes, uint64_t band_bytes) {
    return bytes_text(bytes) + (band_bytes == 0 ? "" : " with the bands of --guard");
}

void report_allocation(RuleContext& context, const Held& held, uint64_t cause, uint64_t limit,
                       uint64_t band_bytes) {
    const Resource& resource = held.resource;
    const TypeInfo& element = *resource.layout.type;
    const std::string most =
        resource.image ? fmt::format("{} pixels of this format", limit / resource.image->format.pixel_bytes())
                       : fmt::format("{} elements of {}",
                                     (limit - std::min(limit, 2 * band_bytes)) / element.size, element.name);
    Diagnostic problem =
        error("allocation-size", resource.shape_span,
              fmt::format("'{}' is {}, but {} allows {} in one allocation", resource.name.text,
                          size_text(allocated_bytes(resource, band_bytes), band_bytes), context.device().name,
                          limit));
    if (held.whole_for != nullptr)
        problem.note("this step needs all of it there, as only a split launch can do with a part",
                     held.whole_for->span);
    context.report(
        problem.help(fmt::format("use at most {}; split the data, or work through it in a loop", most))
            .note(driver_note(resource.image ? CL_INVALID_IMAGE_SIZE : CL_INVALID_BUFFER_SIZE)),
        cause);
}

/// A driver need not keep variables in the memory that it reports, so what they add is a warning.
void check_total_with_variables(RuleContext& context, uint64_t total) {
    for (const Program& program : context.pipeline.programs) {
        if (!program.info || program.info->global_data.empty()) continue;
        const std::vector<NamedDevice>& devices = context.pipeline.devices;
        if (!devices.empty() && &devices[program.device].profile != &context.device()) continue;
        const auto limit = context.limit("global_mem_size", "the total of device memory");
        total = saturating_add(total, bytes_of(program.info->global_data));
        if (!limit || total <= *limit) continue;
        const StaticData& largest =
            *std::ranges::max_element(program.info->global_data, {}, &StaticData::bytes);
        return context.report(
            warning("total-memory", largest.span,
                    fmt::format("the buffers, images and program-scope variables add up to {}, but {} has {}",
                                bytes_text(total), context.device().name, *limit))
                .help(fmt::format("save {}", bytes_text(total - *limit))));
    }
}

void check_total_memory(RuleContext& context, const std::vector<const Resource*>& resources,
                        uint64_t band_bytes) {
    const auto bytes = [&](const Resource* each) { return allocated_bytes(*each, band_bytes); };
    uint64_t total = 0;
    for (const Resource* resource : resources) total = saturating_add(total, bytes(resource));
    const auto limit =
        total == 0 ? std::nullopt : context.limit("global_mem_size", "the total of device memory");
    if (!limit || total <= *limit) {
        if (band_bytes == 0) check_total_with_variables(context, total);
        return;
    }
    const Resource& largest = **std::ranges::max_element(resources, {}, bytes);
    context.report(
        error("total-memory", largest.shape_span,
              fmt::format("the buffers and images add up to {}, but {} has {}", size_text(total, band_bytes),
                          context.device().name, *limit))
            .note(fmt::format("the largest is '{}', with {}", largest.name.text, bytes_text(bytes(&largest))))
            .help(fmt::format("save {}: reuse buffers, or work through the data in a loop",
                              bytes_text(total - *limit)))
            .note(driver_note(CL_MEM_OBJECT_ALLOCATION_FAILURE)));
}

}  // namespace

std::vector<Held> all_resources(const Pipeline& pipeline) {
    std::vector<Held> held;
    for (const Resource& resource : pipeline.resources) {
        if (!resource.broken) held.push_back({resource});
    }
    return held;
}

std::vector<Held> reached_resources(RuleContext& context, const std::map<ResourceId, Reach>& reached,
                                    std::map<ResourceId, Range>& windows) {
    // A window starts where a pointer keeps the alignment of the largest built-in type.
    constexpr uint64_t alignment = 128;
    const std::vector<Resource>& resources = context.pipeline.resources;
    uint64_t total = 0;
    for (const auto& [id, reach] : reached)
        total = saturating_add(total, resources[id].over ? 0 : resources[id].layout.bytes());
    const bool all_fit = total <= context.device().number("global_mem_size").value_or(saturated);
    const uint64_t largest = context.device().number("max_mem_alloc_size").value_or(saturated);
    std::vector<Held> held;
    for (const auto& [id, reach] : reached) {
        Resource& resource = held.emplace_back(Held{resources[id], reach.whole_for}).resource;
        const uint64_t bytes = resource.layout.bytes();
        if (reach.bytes.size() == bytes || (all_fit && bytes <= largest)) continue;
        const uint64_t element = resource.layout.type->size;
        const uint64_t step = std::lcm(alignment, element);
        const Range window{reach.bytes.begin / step * step, std::max(reach.bytes.end, element)};
        windows[id] = window;
        resource.name.text += fmt::format("[{}:{}]", window.begin / element, window.end / element);
        resource.layout.shape = {window.size() / element};
    }
    return held;
}

void check_allocations(RuleContext& context, const std::vector<Held>& held, uint64_t band_bytes) {
    std::vector<const Resource*> fitting;
    for (const Held& each : held) {
        const Resource& resource = each.resource;
        if (resource.over) continue;
        context.look_at(resource.allow);
        const auto limit = context.limit("max_mem_alloc_size", "the size of one allocation");
        if (limit && allocated_bytes(resource, band_bytes) > *limit && !context.allows("allocation-size")) {
            report_allocation(context, each, &each - held.data(), *limit, band_bytes);
        } else {
            fitting.push_back(&resource);
        }
    }
    context.look_at(context.pipeline.allow);
    check_total_memory(context, fitting, band_bytes);
}

// Wide enough to catch a row too many, and a multiple of the alignment that sub-buffers need.
uint64_t guard_band_bytes(const DeviceProfile& device) {
    return round_up(64 << 10, std::max<uint64_t>(device.number("mem_base_addr_align").value_or(0) / 8, 1));
}

void check_guarded_allocations(const Pipeline& pipeline, const DeviceProfile& device,
                               Diagnostics& diagnostics) {
    RuleContext context(pipeline, device, diagnostics);
    if (pipeline.devices.empty())
        check_allocations(context, all_resources(pipeline), guard_band_bytes(device));
}

void check_global_variables(RuleContext& context, const Program& program) {
    if (program.source.language_version < 200 ||
        misses_feature(program, "__opencl_c_program_scope_global_variables"))
        return;
    for (const StaticData& variable : program.info->global_data) {
        const auto limit = context.limit("max_global_variable_size", "the size of program-scope variables");
        if (!limit || variable.bytes <= *limit) continue;
        context.report(
            warning("global-variable-size", variable.span,
                    fmt::format("'{}' is {}, but {} allows {} program-scope variable", variable.name,
                                bytes_text(variable.bytes), context.device().name,
                                *limit == 0 ? "no" : fmt::format("{} in one", *limit)))
                .help(fmt::format("move '{}' to a buffer, and pass that as an argument", variable.name))
                .note(driver_note(CL_BUILD_PROGRAM_FAILURE)));
    }
}

}  // namespace clpipe
