#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "pipeline/walk/host_state.hpp"

namespace clpipe {
namespace {

void require_resolved_shape(const View& view, const BoundSlice& slice, const Pipeline& pipeline) {
    if (!view.exact || (view.region.shape == slice.layout.shape && view.region.is_contiguous())) return;
    fail(error("binding-mismatch", view.span,
               fmt::format("'{}' is {}{}, but '{}' has to be {} at every call", to_string(view, pipeline),
                           to_string(layout_of(view, pipeline)),
                           view.region.is_contiguous() ? "" : " with gaps", slice.name,
                           to_string(slice.layout)))
             .help("give a slice of another length a `call` of its own"));
}

void require_constraint(const Condition& constraint, const CallStep& call, HostState& state) {
    if (holds(constraint.test, state, ExitStatus::invalid).value_or(true)) return;
    Diagnostic problem = error("constraint", constraint.test->span,
                               fmt::format("the constraint `{}` is false", constraint.text));
    for (const CallStep::Assignment& each : call.values) {
        const Value& value = state.variable({.slot = each.variable});
        if (value.known()) problem.note(state.pipeline.variables[each.variable] + " is " + to_string(value));
    }
    fail(in_calls(problem.help("choose parameters that meet it"), {state.step->span}));
}

/// An image stays over the memory that a name was declared with, wherever a swap takes the name.
void require_unmoved_buffer(const Resource& image, const CallStep& call, const HostState& state) {
    if (!image.over || *image.over >= call.first_own || state.resource(Slot(*image.over)) == *image.over)
        return;
    fail(error("binding-mismatch", {},
               fmt::format("'{}' lies over '{}', which a swap has given other memory", image.name.text,
                           state.pipeline.name_of(Slot(*image.over))))
             .note("it is declared here", image.name.span)
             .help("bind a buffer that is not swapped"));
}

}  // namespace

void enter_call(const CallStep& call, bool has_run, HostState& state) {
    for (uint32_t i = 0; i < call.variable_count; ++i) state.assign(call.first_variable + i, std::nullopt);
    const Overloaded value_of{[&](const Expr& expr) { return evaluate(expr, state); },
                              [&](const Template& text) { return render(text, state); }};
    for (const auto& [variable, value] : call.values) state.assign(variable, std::visit(value_of, value));
    for (const auto& [slot, expr] : call.slices) {
        View view = state.view(expr);
        require_resolved_shape(view, state.pipeline.slices[slot - first_slice_slot], state.pipeline);
        state.bind_slice(slot, std::move(view));
    }
    for (const Condition& constraint : call.constraints) require_constraint(constraint, call, state);
    for (const Resource& own : std::span(state.pipeline.resources).subspan(call.first_own, call.own_count))
        require_unmoved_buffer(own, call, state);
    state.undo_swaps(call.first_own, call.own_count);
    for (Slot own = call.first_own; has_run && own < call.first_own + call.own_count; ++own) {
        const Resource& declared = state.pipeline.resources[own];
        if (!declared.has_init && !declared.over) state.visitor.discard(state.resource(own), state);
    }
}

}  // namespace clpipe
