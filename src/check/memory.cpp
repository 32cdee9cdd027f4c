#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

Span size_span(const Resource& resource) {
    return resource.shape_span ? resource.shape_span : resource.name.span;
}

void report_allocation(Inspection& inspection, const Resource& resource, uint64_t limit) {
    const TypeInfo& element = *resource.layout.type;
    const std::string most =
        resource.image ? fmt::format("{} pixels of this format", limit / resource.image->format.pixel_bytes())
                       : fmt::format("{} elements of {}", limit / element.size, element.name);
    inspection.report(
        error("allocation-size", size_span(resource),
              fmt::format("'{}' is {}, but {} allows {} in one allocation", resource.name.text,
                          bytes_text(resource.layout.bytes()), inspection.device.name, limit))
            .help(fmt::format("use at most {}; split the data, or work through it in a loop", most))
            .note(driver_note(resource.image ? CL_INVALID_IMAGE_SIZE : CL_INVALID_BUFFER_SIZE)),
        static_cast<uint64_t>(&resource - inspection.pipeline.resources.data()));
}

void check_total_memory(Inspection& inspection, const std::vector<const Resource*>& resources) {
    if (resources.empty()) return;
    const auto bytes = [](const Resource* each) { return each->layout.bytes(); };
    uint64_t total = 0;
    for (const Resource* resource : resources) total = saturating_add(total, bytes(resource));
    const auto limit = inspection.limit("global_mem_size", "the total of device memory");
    if (!limit || total <= *limit) return;
    const Resource& largest = **std::ranges::max_element(resources, {}, bytes);
    inspection.report(
        error("total-memory", size_span(largest),
              fmt::format("the buffers and images add up to {}, but {} has {}", bytes_text(total),
                          inspection.device.name, *limit))
            .note(fmt::format("the largest is '{}', with {}", largest.name.text, bytes_text(bytes(&largest))))
            .help(fmt::format("save {}: reuse buffers, or work through the data in a loop",
                              bytes_text(total - *limit)))
            .note(driver_note(CL_MEM_OBJECT_ALLOCATION_FAILURE)));
}

bool share_elements(const Region& a, const Region& b) {
    if (!a.hull().overlaps(b.hull())) return false;
    if (a.parent == b.parent) {
        return std::ranges::equal(a.ranges, b.ranges,
                                  [](const Range& x, const Range& y) { return x.overlaps(y); });
    }
    // One of the two is a flat slice. A box of very many runs counts as its hull.
    constexpr uint64_t most_runs = 1 << 16;
    const Region& box = a.is_contiguous() ? b : a;
    const Range flat = (a.is_contiguous() ? a : b).hull();
    return box.run_count() > most_runs ||
           std::ranges::any_of(box.runs(), [&](const Range& run) { return run.overlaps(flat); });
}

}  // namespace

void check_allocations(Inspection& inspection) {
    std::vector<const Resource*> fitting;
    for (const Resource& resource : inspection.pipeline.resources) {
        if (resource.broken) continue;
        const auto limit = inspection.limit("max_mem_alloc_size", "the size of one allocation");
        if (limit && resource.layout.bytes() > *limit && !inspection.allows("allocation-size")) {
            report_allocation(inspection, resource, *limit);
        } else {
            fitting.push_back(&resource);
        }
    }
    check_total_memory(inspection, fitting);
}

void check_copy(Inspection& inspection, const Copy& copy) {
    if (copy.source.resource != copy.target.resource || !copy.source.exact || !copy.target.exact) return;
    if (!share_elements(copy.source.region, copy.target.region)) return;
    inspection.report(error("overlapping-copy", copy.target.span,
                            fmt::format("the target '{}' overlaps the source '{}'",
                                        to_string(copy.target, inspection.pipeline),
                                        to_string(copy.source, inspection.pipeline)))
                          .help("copy to a second buffer or image, and from there to the target")
                          .note(driver_note(CL_MEM_COPY_OVERLAP)));
}

}  // namespace clpipe
