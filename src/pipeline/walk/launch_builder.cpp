#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/words.hpp"
#include "pipeline/walk/host_state.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

bool is_constant_expr(const Expr& expr) {
    return expr->kind == ExprNode::Kind::constant;
}

void require_every_field(const Value& value, const TypeInfo& type, const Span& span, const AllowList& allow) {
    const Composite* given = value.parts();
    if (given == nullptr || given->names.empty() || type.is_union) return;
    std::vector<std::string> missing;
    for (const Field& field : type.fields) {
        const auto name = std::find(given->names.begin(), given->names.end(), field.name);
        if (name == given->names.end())
            missing.push_back("'" + field.name + "'");
        else
            require_every_field(given->items[name - given->names.begin()], *field.type, span, allow);
    }
    if (missing.empty()) return;
    fail_unless_allowed(
        error("unbound-field", span, fmt::format("this {} has no value for {}", type.name, listing(missing)))
            .help("give every field, with 0 for those that do not matter"),
        allow);
}

void require_no_gaps(const View& view, const Pipeline& pipeline) {
    if (view.region.count() == 0 || view.region.is_contiguous()) return;
    fail(error("slice-argument", view.span,
               fmt::format("{} has gaps between its rows, and an argument cannot", to_string(view, pipeline)))
             .help("take whole rows, or `copy` the rectangle to a buffer of its own"));
}

void require_sub_buffer(const View& view, const Pipeline& pipeline) {
    if (view.region.count() == 0) {
        fail(error("slice-argument", view.span,
                   fmt::format("{} is empty, and a sub-buffer cannot be", to_string(view, pipeline)))
                 .help("pass nullptr, or skip the launch with `if`"));
    }
    require_no_gaps(view, pipeline);
}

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

/// Turns `global`, `groups` or `cover`, with `local` and `offset`, into an NDRange.
void set_range(const RunStep& run, const KernelInfo& kernel, Frame& frame, Launch& result) {
    const std::string_view key = std::array{"global", "groups", "cover"}[static_cast<size_t>(run.form)];
    const Sides size = evaluate_sides(run.size, key, 1, frame);
    const Sides local = evaluate_sides(run.local, "local", 1, frame);
    const Sides offset = evaluate_sides(run.offset, "offset", 0, frame);
    require_same_dimensions(local, run.local, "local", size, key);
    require_same_dimensions(offset, run.offset, "offset", size, key);

    NDRange& range = result.range;
    range = {std::max(size.count, 1U), size.size, kernel.required_group, offset.size};
    result.global_known = size.known && offset.known;
    result.local_known = local.known;
    if (local.count > 0) range.local = local.size;
    if (run.form == RangeForm::groups && !range.local) {
        fail(error("missing-local", run.size.span, "`groups` needs the size of a group")
                 .help("add `local`, or give the number of work-items as `global`"));
    }
    if (run.form == RangeForm::global || !range.local) return;
    result.global_known = result.global_known && local.known;
    if (run.form == RangeForm::cover) result.covered = size.size;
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
}

}  // namespace

LaunchBuilder::LaunchBuilder(const RunStep& run, const Pipeline& pipeline)
    : run_(run), kernel_(*pipeline.kernels[run.kernel].info), command_{.work = Launch{.kernel = run.kernel}} {
    for (const Sizes* sizes : {&run.size, &run.local, &run.offset}) {
        constant_range_ =
            constant_range_ && std::all_of(sizes->items.begin(), sizes->items.end(), is_constant_expr);
    }
    launch().on_host = kernel_.host.has_value();
    launch().arguments.reserve(run.bindings.size());
    for (const Binding& binding : run.bindings) {
        launch().arguments.push_back({.kind = binding.kind,
                                      .sampler = binding.sampler,
                                      .known = binding.kind != Binding::Kind::null || !run.partial});
    }
}

Command* LaunchBuilder::update(HostState& state, std::vector<Diagnostic>& problems) {
    bool changed = !built_;
    if (!built_ || !constant_range_) changed = update_range(state) || changed;
    if (launch().global_known && volume(launch().range.global) == 0) {
        built_ = false;
        return nullptr;
    }
    bool moved = !built_;
    for (size_t i = 0; i < run_.bindings.size(); ++i) {
        const Binding& binding = run_.bindings[i];
        if (!binding.expr || (built_ && is_constant_expr(binding.expr))) continue;
        try {
            if (!update_argument(i, state)) continue;
        } catch (const Failure& failure) {
            problems.push_back(failure.diagnostic());
            if (binding.kind == Binding::Kind::value) {
                const Parameter& parameter = kernel_.parameters[i];
                problems.back().note(
                    fmt::format("'{}' is declared as {}", parameter.name, parameter.spelling),
                    parameter.span);
            }
            launch().arguments[i] = {.known = false};
        }
        changed = true;
        moved = moved || binding.kind == Binding::Kind::memory;
    }
    if (moved) update_touches(state.pipeline);
    command_.repeated = !changed;
    built_ = problems.empty();
    return &command_;
}

bool LaunchBuilder::update_range(HostState& state) {
    // A range that fails must leave the last one as it was.
    Launch now;
    set_range(run_, kernel_, state, now);
    const auto range_in = [](Launch& each) {
        return std::tie(each.range, each.covered, each.global_known, each.local_known);
    };
    const bool changed = range_in(now) != range_in(launch());
    range_in(launch()) = range_in(now);
    return changed;
}

bool LaunchBuilder::update_argument(size_t index, HostState& state) {
    const Binding& binding = run_.bindings[index];
    Argument& argument = launch().arguments[index];
    argument.kind = binding.kind;
    if (binding.kind == Binding::Kind::memory) return update_memory(index, state);
    if (binding.kind == Binding::Kind::local) return update_local(index, state);
    return update_value(binding, argument, state);
}

bool LaunchBuilder::update_memory(size_t index, HostState& state) {
    const Expr& expr = run_.bindings[index].expr;
    View& last = launch().arguments[index].memory;
    if (built_ && expr->kind == ExprNode::Kind::resource && expr->slot < first_slice_slot && last.exact &&
        state.is_settled(Slot(expr->slot))) {
        const ResourceId now = state.resource(Slot(expr->slot));
        if (now == last.resource) return false;
        last.resource = now;
        const Shape& shape = state.shape(expr->slot).layout.shape;
        if (shape != last.region.shape) last.region = Region::whole(shape);
        return true;
    }
    View now = state.view(expr);
    kernel_.host ? require_no_gaps(now, state.pipeline) : require_sub_buffer(now, state.pipeline);
    const bool changed =
        now.resource != last.resource || now.region != last.region || now.exact != last.exact;
    last = std::move(now);
    last.span = run_.bindings[index].span;
    launch().arguments[index].known = true;
    return changed;
}

bool LaunchBuilder::update_value(const Binding& binding, Argument& argument, HostState& state) {
    const Value value = evaluate(binding.expr, state);
    const bool known = value.known();
    scratch_.assign(binding.type->size, std::byte{0});
    if (known) store(value, *binding.type, scratch_.data(), binding.span);
    require_every_field(value, *binding.type, binding.span, state.step->allow);
    const bool changed = known != argument.known || scratch_ != argument.value;
    argument.known = known;
    argument.value.swap(scratch_);
    return changed;
}

bool LaunchBuilder::update_local(size_t index, HostState& state) {
    const Binding& binding = run_.bindings[index];
    const Value value = evaluate(binding.expr, state);
    const Int count = value.known() ? to_integer(value, binding.expr->span) : 0;
    if (value.known() && count < 1) {
        fail(error("invalid-size", binding.span,
                   fmt::format("local memory has a size of {}, but the least is 1", to_string(count)))
                 .note("drivers report this as CL_INVALID_ARG_SIZE (-51)")
                 .help("write local(max(1, ...)) if the size can reach 0"));
    }
    const Type& pointee = kernel_.parameters[index].type;
    const uint64_t bytes = saturating_multiply(static_cast<uint64_t>(count), pointee ? pointee->size : 1);
    Argument& argument = launch().arguments[index];
    argument.known = value.known();
    return std::exchange(argument.local_bytes, bytes) != bytes;
}

void LaunchBuilder::update_touches(const Pipeline& pipeline) {
    command_.touches.clear();
    for (size_t i = 0; i < run_.bindings.size(); ++i) {
        const Argument& argument = launch().arguments[i];
        if (argument.kind != Binding::Kind::memory || argument.memory.region.count() == 0) continue;
        const Usage& usage = kernel_.parameters[i].usage;
        const Resource& resource = pipeline.resources[argument.memory.resource];
        const Range elements = argument.memory.region.hull();
        const Range bytes{elements.begin * resource.layout.type->size,
                          elements.end * resource.layout.type->size};
        const bool exact = argument.memory.exact;
        // Where the analysis cannot tell whether the kernel writes, `access: read_only` settles it.
        const bool writes = usage.may_write && (usage.write || resource.access != Access::read_only);
        if (usage.may_read && !(writes && usage.write))
            command_.touches.push_back({argument.memory.resource, bytes, false, !exact});
        if (writes)
            command_.touches.push_back({argument.memory.resource, bytes, true, !exact || !usage.write});
    }
}

}  // namespace clpipe
