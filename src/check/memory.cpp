#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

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

void report_allocation(RuleContext& context, const Resource& resource, uint64_t limit, uint64_t band_bytes) {
    const TypeInfo& element = *resource.layout.type;
    const std::string most =
        resource.image ? fmt::format("{} pixels of this format", limit / resource.image->format.pixel_bytes())
                       : fmt::format("{} elements of {}",
                                     (limit - std::min(limit, 2 * band_bytes)) / element.size, element.name);
    context.report(
        error("allocation-size", resource.shape_span,
              fmt::format("'{}' is {}, but {} allows {} in one allocation", resource.name.text,
                          size_text(allocated_bytes(resource, band_bytes), band_bytes), context.device.name,
                          limit))
            .help(fmt::format("use at most {}; split the data, or work through it in a loop", most))
            .note(driver_note(resource.image ? CL_INVALID_IMAGE_SIZE : CL_INVALID_BUFFER_SIZE)),
        static_cast<uint64_t>(&resource - context.pipeline.resources.data()));
}

/// A driver need not keep variables in the memory that it reports, so what they add is a warning.
void check_total_with_variables(RuleContext& context, uint64_t total) {
    for (const Program& program : context.pipeline.programs) {
        if (!program.info || program.info->global_data.empty()) continue;
        const auto limit = context.limit("global_mem_size", "the total of device memory");
        total = saturating_add(total, bytes_of(program.info->global_data));
        if (!limit || total <= *limit) continue;
        const StaticData& largest =
            *std::ranges::max_element(program.info->global_data, {}, &StaticData::bytes);
        return context.report(
            warning("total-memory", largest.span,
                    fmt::format("the buffers, images and program-scope variables add up to {}, but {} has {}",
                                bytes_text(total), context.device.name, *limit))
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
                          context.device.name, *limit))
            .note(fmt::format("the largest is '{}', with {}", largest.name.text, bytes_text(bytes(&largest))))
            .help(fmt::format("save {}: reuse buffers, or work through the data in a loop",
                              bytes_text(total - *limit)))
            .note(driver_note(CL_MEM_OBJECT_ALLOCATION_FAILURE)));
}

}  // namespace

void check_allocations(RuleContext& context, uint64_t band_bytes) {
    std::vector<const Resource*> fitting;
    for (const Resource& resource : context.pipeline.resources) {
        if (resource.broken || resource.over) continue;
        context.look_at(resource.allow);
        const auto limit = context.limit("max_mem_alloc_size", "the size of one allocation");
        if (limit && allocated_bytes(resource, band_bytes) > *limit && !context.allows("allocation-size")) {
            report_allocation(context, resource, *limit, band_bytes);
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
    check_allocations(context, guard_band_bytes(device));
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
                                bytes_text(variable.bytes), context.device.name,
                                *limit == 0 ? "no" : fmt::format("{} in one", *limit)))
                .help(fmt::format("move '{}' to a buffer, and pass that as an argument", variable.name))
                .note(driver_note(CL_BUILD_PROGRAM_FAILURE)));
    }
}

}  // namespace clpipe
