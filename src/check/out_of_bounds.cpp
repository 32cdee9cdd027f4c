#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

constexpr size_t most_other_accesses = 6;

const View* view_behind(const LaunchSite& site, const OutOfBounds& found) {
    return found.parameter ? site.memory(*found.parameter) : nullptr;
}

bool is_null(const LaunchSite& site, const OutOfBounds& found) {
    return found.parameter && site.launch.arguments[*found.parameter].kind == Binding::Kind::null;
}

/// "'a' has 1000 elements"
std::string extent_text(const LaunchSite& site, const OutOfBounds& found) {
    if (is_null(site, found)) return fmt::format("nullptr is bound to '{}'", found.array);
    const View* view = view_behind(site, found);
    const std::string name = view != nullptr ? to_string(*view, site.pipeline) : found.array;
    const std::string subject =
        name == found.array ? fmt::format("'{}'", name)
                            : fmt::format("its {} '{}'", view->region.is_whole() ? "buffer" : "slice", name);
    if (view == nullptr || view->region.count() == found.length)
        return subject + " has " + counted(found.length, "element");
    const Type& pointee = site.kernel.parameters[*found.parameter].type;
    return fmt::format("{} has room for {} of {}", subject, counted(found.length, "element"),
                       pointee ? pointee->name : "that type");
}

std::string witness_text(const LaunchSite& site, const OutOfBounds& found) {
    const std::string when = found.loop_values.empty() ? "" : " when " + listing(found.loop_values);
    return fmt::format("work-item {} {} {}[{}]{}, but {}",
                       to_string(found.work_item, site.launch.range.dimensions),
                       found.writes ? "writes" : "reads", found.array, to_string(found.index), when,
                       extent_text(site, found));
}

bool has_swapped_axes(const LaunchSite& site, const View* view) {
    const NDRange& range = site.launch.range;
    if (view == nullptr || range.dimensions < 2 || view->region.shape.size() != range.dimensions)
        return false;
    const Shape& shape = view->region.shape;
    return std::equal(shape.begin(), shape.end(), range.global.begin()) && shape.front() != shape.back();
}

std::string bounds_advice(const LaunchSite& site, const OutOfBounds& found) {
    if (is_null(site, found))
        return fmt::format("bind a buffer, or test `if ({})` in the kernel", found.array);
    if (found.index < 0) return "test or clamp the index in the kernel, since it is negative";
    const std::string needed = to_string(found.index + 1);
    if (!found.parameter)
        return fmt::format("make '{}' larger, or keep the index below {}", found.array, found.length);
    const View* view = view_behind(site, found);
    if (view == nullptr)
        return fmt::format("give '{}' at least local({}), or keep the index below {}", found.array, needed,
                           found.length);
    if (has_swapped_axes(site, view)) {
        const Shape& shape = view->region.shape;
        return fmt::format("a range is x first but a shape is rows first, so the range that matches {} is {}",
                           to_string(shape), to_string(Shape(shape.rbegin(), shape.rend())));
    }
    if (auto advice = advice_on_rounding(site, found.work_item)) return *advice;
    return fmt::format(
        "keep the index below {} with a test in the kernel or a smaller range, or make the buffer larger",
        found.length);
}

}  // namespace

std::optional<std::string> advice_on_rounding(const LaunchSite& site, const Size3& work_item) {
    const Launch& launch = site.launch;
    bool is_extra = false;
    for (unsigned d = 0; launch.covered && d < launch.range.dimensions; ++d)
        is_extra |= work_item[d] - launch.range.offset[d] >= (*launch.covered)[d];
    if (!is_extra) return std::nullopt;
    return std::string("`cover` rounds the range up to whole work-groups, so ") +
           (site.kernel.barrier
                ? "put this access under `if (i < count)`, and let every work-item go on to the barriers"
                : "the kernel must return early, as in `if (i >= count) return;`");
}

bool check_bounds(RuleContext& context, const LaunchSite& site) {
    std::vector<OutOfBounds> found = find_out_of_bounds(site.kernel, site.launch.range, site.facts());
    if (found.empty()) return true;
    // One missing test usually spoils several accesses, so they share a diagnostic, a write first.
    std::stable_partition(found.begin(), found.end(), [](const OutOfBounds& each) { return each.writes; });
    Diagnostic problem = error("out-of-bounds", found[0].span, witness_text(site, found[0]));
    for (size_t i = 1; i < std::min(found.size(), 1 + most_other_accesses); ++i) {
        problem.note("also, " + witness_text(site, found[i]), found[i].span);
    }
    const NDRange& range = site.launch.range;
    problem.note(fmt::format("'{}' is launched with a global size of {}", site.kernel.name,
                             to_string(range.global, range.dimensions)),
                 site.step.span);
    context.report(problem.help(bounds_advice(site, found[0])), 0);
    return false;
}

}  // namespace clpipe
