#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

/// Past this, looking for a divisor takes longer than the suggestion is worth.
constexpr uint64_t largest_side_suggested = 8192;

Span group_span(const LaunchSite& site) {
    return site.run.local.span ? site.run.local.span : site.step.span;
}

std::string along(const NDRange& range, unsigned d) {
    return range.dimensions == 1 ? "" : fmt::format(" in {}", "xyz"[d]);
}

/// The largest side up to `most` that the launch's global size allows.
uint64_t fitting_side(const LaunchSite& site, unsigned d, uint64_t most) {
    uint64_t side = std::clamp<uint64_t>(most, 1, largest_side_suggested);
    if (site.run.form != RangeForm::global || !site.launch.global_known) return side;
    while (site.launch.range.global[d] % side != 0) --side;
    return side;
}

/// A legal work-group near the launch's own.
std::string nearest_group(const DeviceProfile& device, const LaunchSite& site) {
    const uint64_t limit = std::max<uint64_t>(device.number("max_work_group_size").value_or(saturated), 1);
    const std::vector<uint64_t> sides = device.numbers("max_work_item_sizes");
    Size3 group = *site.launch.range.local;
    for (unsigned d = 0; d < group.size(); ++d) {
        group[d] = fitting_side(site, d, std::min({group[d], limit, d < sides.size() ? sides[d] : limit}));
    }
    while (volume(group) > limit) {
        // Of equal sides the last shrinks first, since a long x gives coalesced accesses.
        const auto d =
            static_cast<unsigned>(group.rend() - std::max_element(group.rbegin(), group.rend()) - 1);
        const uint64_t room = limit / (volume(group) / group[d]);
        group[d] = fitting_side(site, d, std::max(group[d] / 2, room));
    }
    return to_string(group, site.launch.range.dimensions);
}

Diagnostic& help_with_group(Diagnostic& problem, const DeviceProfile& device, const LaunchSite& site) {
    const std::string group = nearest_group(device, site);
    if (!site.kernel.required_group)
        return problem.help(fmt::format("the nearest legal size is `local: {}`", group));
    return problem.note("the kernel fixes that size with reqd_work_group_size", site.kernel.span)
        .help(fmt::format("change the attribute; the nearest legal size is {}", group));
}

void check_dimensions(RuleContext& context, const LaunchSite& site) {
    const unsigned dimensions = site.launch.range.dimensions;
    if (dimensions == 1) return;
    const auto limit = context.limit("max_work_item_dimensions", "the number of dimensions");
    if (!limit || dimensions <= *limit) return;
    context.report(error("range-dimensions", site.run.size.span,
                         fmt::format("the range has {} dimensions, but {} allows {}", dimensions,
                                     context.device().name, *limit))
                       .help("launch a flat range, and work out the coordinates in the kernel")
                       .note(driver_note(CL_INVALID_WORK_DIMENSION)));
}

bool has_overflowed(const LaunchSite& site) {
    return site.launch.global_known && volume(site.launch.range.global) == saturated;
}

void check_range_overflow(RuleContext& context, const LaunchSite& site) {
    const NDRange& range = site.launch.range;
    for (unsigned d = 0; d < range.dimensions; ++d) {
        const Int end = Int{range.global[d]} + range.offset[d];
        if (end <= CL_UINT_MAX) continue;
        const uint64_t bits = context.limit("address_bits", "whether the range fits size_t").value_or(64);
        const Int most = (Int{1} << std::min<uint64_t>(bits, 64)) - 1;
        if (end <= most) continue;
        const bool by_offset = range.global[d] <= most;
        context.report(
            error("range-overflow", by_offset ? site.run.offset.span : site.run.size.span,
                  fmt::format("the range ends at {}{}, but size_t on {} holds at most {}", to_string(end),
                              along(range, d), context.device().name, to_string(most)))
                .help("launch fewer work-items and let each do more, or pass the offset as a ulong argument")
                .note(driver_note(by_offset ? CL_INVALID_GLOBAL_OFFSET : CL_INVALID_GLOBAL_WORK_SIZE)));
        return;
    }
    if (!has_overflowed(site)) return;
    context.report(error("range-overflow", site.run.size.span,
                         fmt::format("the range has more than {} work-items", saturated - 1))
                       .help("launch fewer work-items and let each do more"));
}

unsigned dimensions_needed(const Size3& group) {
    if (group[2] > 1) return 3;
    return group[1] > 1 ? 2 : 1;
}

void report_required_group(RuleContext& context, const LaunchSite& site) {
    const NDRange& range = site.launch.range;
    const Size3& required = *site.kernel.required_group;
    const unsigned needed = dimensions_needed(required);
    const std::string wanted = to_string(required, std::max(needed, range.dimensions));
    context.report(error("required-group-size", group_span(site),
                         fmt::format("the work-group is {}, but '{}' requires {}",
                                     to_string(*range.local, range.dimensions), site.kernel.name, wanted))
                       .note("the kernel fixes that size with reqd_work_group_size", site.kernel.span)
                       .help(needed > range.dimensions
                                 ? fmt::format("launch it with {} dimensions", needed)
                                 : fmt::format("write `local: {}`, or leave `local` out", wanted))
                       .note(driver_note(CL_INVALID_WORK_GROUP_SIZE)));
}

void check_group_size(RuleContext& context, const LaunchSite& site) {
    const NDRange& range = site.launch.range;
    const auto limit = context.limit("max_work_group_size", "the size of work-groups");
    if (!limit || volume(*range.local) <= *limit) return;
    const std::string sides = range.dimensions == 1 ? "" : " " + to_string(*range.local, range.dimensions);
    Diagnostic problem = error("group-size", group_span(site),
                               fmt::format("the work-group{} has {} work-items, but {} allows {}", sides,
                                           volume(*range.local), context.device().name, *limit));
    context.report(
        help_with_group(problem, context.device(), site).note(driver_note(CL_INVALID_WORK_GROUP_SIZE)));
}

void check_group_sides(RuleContext& context, const LaunchSite& site) {
    const NDRange& range = site.launch.range;
    const std::vector<uint64_t> limits = context.device().numbers("max_work_item_sizes");
    if (limits.empty()) context.lacks("max_work_item_sizes", "the sides of work-groups");
    const uint64_t group_limit = context.device().number("max_work_group_size").value_or(saturated);
    for (unsigned d = 0; d < std::min<size_t>(range.dimensions, limits.size()); ++d) {
        // A side's limit that is no tighter than the group's would only repeat `group-size`.
        if ((*range.local)[d] <= limits[d] || limits[d] >= group_limit) continue;
        Diagnostic problem =
            error("group-side", group_span(site),
                  fmt::format("the work-group has {} work-items in {}, but {} allows {} in that dimension",
                              (*range.local)[d], "xyz"[d], context.device().name, limits[d]));
        context.report(
            help_with_group(problem, context.device(), site).note(driver_note(CL_INVALID_WORK_ITEM_SIZE)));
    }
}

/// They are part of OpenCL 2.x, and optional in 3.0.
std::optional<bool> device_has_uneven_groups(const DeviceProfile& device) {
    const auto version = device.opencl_version();
    if (version && *version < 300) return *version >= 200;
    return device.flag("non_uniform_work_group_support");
}

bool program_has_uneven_groups(const ProgramSource& source) {
    return source.language_version >= 200 &&
           source.options.find("-cl-uniform-work-group-size") == std::string::npos;
}

void report_uneven_groups(RuleContext& context, const LaunchSite& site, unsigned d) {
    const NDRange& range = site.launch.range;
    Size3 covered = range.global;
    for (unsigned each = 0; each < range.dimensions; ++each)
        covered[each] = round_up(covered[each], (*range.local)[each]);
    Diagnostic problem = error("uneven-groups", site.run.size.span,
                               fmt::format("the global size {}{} is not a multiple of the work-group's {}",
                                           range.global[d], along(range, d), (*range.local)[d]));
    problem.help(fmt::format(
        "write `cover` in place of `global` to round up to {}, and let the kernel skip the extra work-items",
        to_string(covered, range.dimensions)));
    if (site.kernel.required_group) {
        problem.note("the kernel fixes its work-group with reqd_work_group_size", site.kernel.span);
    } else {
        problem.help(fmt::format("or use `local: {}`, or leave `local` out for the driver to choose",
                                 nearest_group(context.device(), site)));
    }
    if (device_has_uneven_groups(context.device()) == true && site.program.source.language_version < 200) {
        problem.note(
            fmt::format("{} allows uneven groups, but only from OpenCL C 2.0 on; see the kernel's `std`",
                        context.device().name));
    }
    context.report(problem.note(driver_note(CL_INVALID_WORK_GROUP_SIZE)));
}

void check_divisibility(RuleContext& context, const LaunchSite& site) {
    const NDRange& range = site.launch.range;
    unsigned d = 0;
    while (d < range.dimensions && range.global[d] % (*range.local)[d] == 0) ++d;
    if (d == range.dimensions) return;
    const auto allowed =
        program_has_uneven_groups(site.program.source) ? device_has_uneven_groups(context.device()) : false;
    if (!allowed) context.lacks("non_uniform_work_group_support", "uneven work-groups");
    if (allowed == false) report_uneven_groups(context, site, d);
}

bool breaks_required_group(const LaunchSite& site) {
    const NDRange& range = site.launch.range;
    const auto& required = site.kernel.required_group;
    if (!site.launch.local_known || !range.local || !required) return false;
    return *range.local != *required ||
           (site.launch.global_known && dimensions_needed(*required) > range.dimensions);
}

}  // namespace

void check_nd_range(RuleContext& context, const LaunchSite& site) {
    check_dimensions(context, site);
    if (site.launch.global_known) check_range_overflow(context, site);
    if (!site.launch.local_known || !site.launch.range.local || has_overflowed(site)) return;
    if (breaks_required_group(site)) return report_required_group(context, site);
    check_group_size(context, site);
    check_group_sides(context, site);
    if (site.launch.global_known) check_divisibility(context, site);
}

bool has_meaningful_range(const LaunchSite& site) {
    return site.launch.global_known && site.launch.local_known && !breaks_required_group(site) &&
           !has_overflowed(site);
}

}  // namespace clpipe
