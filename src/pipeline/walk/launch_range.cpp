#include "pipeline/walk/launch_range.hpp"

#include <fmt/core.h>

#include "base/words.hpp"

namespace clpipe {
namespace {

/// The value of one of a launch's keys.
struct Sides {
    Size3 size;
    unsigned count = 0;
    bool known = true;
};

void add_side(const Value& value, const Span& span, std::string_view key, Sides& sides) {
    const unsigned at = sides.count++;
    sides.known = sides.known && value.known();
    if (at >= sides.size.size() || !value.known()) return;
    const Int side = to_integer(value, span);
    const int least = key == "local" ? 1 : 0;
    if (side < least) {
        fail(error("invalid-size", span,
                   fmt::format("`{}` is {}, but the least is {}", key, to_string(side), least))
                 .help(fmt::format("write max({}, ...) if it can fall that low", least)));
    }
    sides.size[at] = static_cast<uint64_t>(side);
}

Sides evaluate_sides(const Sizes& sizes, std::string_view key, uint64_t unused, Frame& frame) {
    Sides sides{{unused, unused, unused}};
    for (const Expr& expr : sizes.items) {
        const Value value = evaluate(expr, frame);
        if (value.parts() == nullptr)
            add_side(value, expr->span, key, sides);
        else
            for (const Value& item : value.parts()->items) add_side(item, expr->span, key, sides);
    }
    if (sides.count > sides.size.size() || (sides.count == 0 && !sizes.items.empty())) {
        fail(error("range-dimensions", sizes.span,
                   fmt::format("`{}` has {} dimensions, but a range has 1 to 3", key, sides.count))
                 .help("fold the extra dimensions into one, and divide them out in the kernel"));
    }
    return sides;
}

void require_same_dimensions(const Sides& given, const Sizes& sizes, std::string_view key, const Sides& range,
                             std::string_view range_key) {
    if (given.count == 0 || given.count == range.count || !given.known || !range.known) return;
    fail(error("range-dimensions", sizes.span,
               fmt::format("`{}` has {}, but `{}` has {}", key, counted(given.count, "dimension"), range_key,
                           range.count))
             .help(fmt::format("give one for each dimension, as in {}", to_string(given.size, range.count))));
}

}  // namespace

LaunchRange launch_range(const RunStep& run, const KernelInfo& kernel, Frame& frame) {
    const std::string_view key = std::array{"global", "groups", "cover"}[static_cast<size_t>(run.form)];
    const Sides size = evaluate_sides(run.size, key, 1, frame);
    const Sides local = evaluate_sides(run.local, "local", 1, frame);
    const Sides offset = evaluate_sides(run.offset, "offset", 0, frame);
    require_same_dimensions(local, run.local, "local", size, key);
    require_same_dimensions(offset, run.offset, "offset", size, key);

    LaunchRange result{{std::max(size.count, 1U), size.size, kernel.required_group, offset.size},
                       size.known && offset.known,
                       local.known};
    NDRange& range = result.range;
    if (local.count > 0) range.local = local.size;
    if (run.form == RangeForm::groups && !range.local) {
        fail(error("missing-local", run.size.span, "`groups` needs the size of a group")
                 .help("add `local`, or give the number of work-items as `global`"));
    }
    if (run.form == RangeForm::global || !range.local) return result;
    result.global_known = result.global_known && local.known;
    for (unsigned d = 0; d < range.dimensions; ++d) {
        const uint64_t group = (*range.local)[d];
        range.global[d] = run.form == RangeForm::groups ? saturating_multiply(size.size[d], group)
                                                        : round_up(size.size[d], group);
        if (range.global[d] != saturated) continue;
        fail(error("range-overflow", run.size.span,
                   fmt::format("`{}` of {} with `local` of {} is more work-items than 64 bits can count", key,
                               size.size[d], group))
                 .help("launch fewer work-items and let each do more"));
    }
    return result;
}

}  // namespace clpipe
