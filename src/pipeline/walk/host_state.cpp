#include "pipeline/walk/host_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace clpipe {
namespace {

/// A rectangle with more rows than this is scheduled by the stretch that holds it.
constexpr uint64_t most_rows_tracked = 4096;

void add_touches(const View& view, bool writes, const Pipeline& pipeline, std::vector<Touch>& touches) {
    const uint64_t size = pipeline.resources[view.resource].layout.type->size;
    const auto add = [&](const Range& elements, bool approximate) {
        touches.push_back({view.resource, {elements.begin * size, elements.end * size}, writes, approximate});
    };
    const uint64_t runs = view.region.run_count();
    if (runs == 1 || runs > most_rows_tracked) return add(view.region.hull(), runs > 1 || !view.exact);
    for (const Range& run : view.region.runs()) add(run, false);
}

/// `part` of the contiguous `slice`, as a region of the whole resource.
Region within(const Region& slice, Region part) {
    if (part.shape == slice.shape) return slice;
    if (part.is_contiguous()) {
        part = {{slice.count()}, {part.hull()}, part.shape};
    } else {
        // Behind its leading axes of 1, a contiguous slice has whole rows of its resource.
        const auto ones = std::ranges::find_if(part.parent, [](uint64_t extent) { return extent > 1; }) -
                          part.parent.begin();
        part.parent.erase(part.parent.begin(), part.parent.begin() + ones);
        part.ranges.erase(part.ranges.begin(), part.ranges.begin() + ones);
    }
    const uint64_t row = slice.count() / part.parent[0];
    const uint64_t first = slice.hull().begin / row;
    part.parent[0] = element_count(slice.parent) / row;
    part.ranges[0] = {first + part.ranges[0].begin, first + part.ranges[0].end};
    return part;
}

}  // namespace

HostState::HostState(const Pipeline& walked, Visitor& receiver)
    : pipeline(walked),
      visitor(receiver),
      variables_(walked.variables.size()),
      resources_(walked.resources.size()),
      unsettled_(walked.resources.size()),
      slices_(walked.slices.size()) {
    std::iota(resources_.begin(), resources_.end(), ResourceId());
    for (uint32_t i = 0; i < pipeline.changing_params; ++i) variables_[i].value = visitor.changing_param(i);
    std::vector<bool> in_loop(pipeline.steps.size());
    for (const Step& each : pipeline.steps) {
        in_loop[each.id] = each.role() == Step::Role::loop || (each.parent && in_loop[*each.parent]);
        for (const uint32_t variable : each.variables_set())
            variables_[variable].changes_in_loops |= in_loop[each.id];
    }
}

const Value& HostState::variable(const ExprNode& node) {
    static const Value unknown;
    const Variable& held = variables_[node.slot];
    if (held.changes_in_loops && held.depth < hidden_.size()) return unknown;
    if (held.value) return *held.value;
    if (all_may_be_set_) return unknown;
    fail(error("unset-variable", node.span, fmt::format("'{}' has no value yet", node.name))
             .help(fmt::format("put `- set: {{{}: ...}}` before this, or use it only inside its loop",
                               node.name)));
}

const ResourceShape& HostState::shape(uint32_t slot) {
    if (slot >= first_slice_slot) return pipeline.slices[slot - first_slice_slot];
    return pipeline.resources[resources_[slot]];
}

void HostState::undo_swaps(Slot first, uint32_t count) {
    const std::span names = std::span(resources_).subspan(first, count);
    for (uint32_t i = 0; i < count; ++i) {
        const ResourceId declared(first + i);
        const auto holder = names[i] == declared ? names.begin() + i : std::ranges::find(names, declared);
        if (holder != names.end()) std::swap(names[i], *holder);
        unsettled_[first + i] = unsettled_[first + i] && names[i] != declared;
    }
}

void HostState::assign(uint32_t variable, std::optional<Value> value) {
    Variable& held = variables_[variable];
    if (held.changes_in_loops && held.depth < hidden_.size()) hidden_.back().emplace_back(variable, held);
    held.value = std::move(value);
    held.depth = hidden_.size();
}

std::string HostState::position() const {
    std::string text;
    for (const LoopPass& each : passes) {
        if (!text.empty()) text += ", ";
        const auto* loop = std::get_if<ForStep>(&each.loop->action);
        text += loop != nullptr && each.value.known()
                    ? pipeline.variables[loop->variable] + "=" + to_string(each.value)
                    : fmt::format("pass {}", each.pass + 1);
    }
    return text;
}

void HostState::forget(const Step& changer) {
    for (const Step& each : pipeline.subtree(changer)) {
        for (const uint32_t variable : each.variables_set()) assign(variable, Value());
        all_may_be_set_ = all_may_be_set_ || each.role() == Step::Role::opaque;
        may_have_saved = may_have_saved || std::holds_alternative<SaveDecl>(each.action);
        const auto* names = std::get_if<SwapStep>(&each.action);
        if (names == nullptr) continue;
        const Resource& a = pipeline.resources[resources_[names->first]];
        const Resource& b = pipeline.resources[resources_[names->second]];
        const bool matters = a.layout.shape != b.layout.shape || a.access != b.access ||
                             unsettled_[names->first] || unsettled_[names->second];
        unsettled_[names->first] = unsettled_[names->second] = matters;
        // What the names stand for is now a guess, so no later command may be said to race with an earlier
        // one.
        ++epoch;
    }
}

void HostState::enter_uncertain() {
    hidden_.emplace_back();
}

void HostState::leave_uncertain() {
    for (auto& [variable, before] : hidden_.back()) variables_[variable] = std::move(before);
    hidden_.pop_back();
}

View HostState::whole_view(Slot slot, const Span& span) {
    View whole = part_view(slot, Region::whole(shape(slot).layout.shape), span);
    whole.exact = whole.exact && is_settled(slot);
    return whole;
}

View HostState::part_view(Slot slot, Region region, const Span& span) const {
    if (slot < first_slice_slot) return {resources_[slot], slot, std::move(region), std::nullopt, true, span};
    View view = slices_[slot - first_slice_slot];
    if (view.exact) view.region = within(view.region, std::move(region));
    view.span = span;
    return view;
}

View HostState::view(const Expr& expr) {
    const Slot slot(selected_resource(expr)->slot);
    std::optional<Selection> selection = is_settled(slot) ? select(expr, *this) : std::nullopt;
    if (selection) {
        View part = part_view(slot, std::move(selection->region), expr->span);
        part.member = std::move(selection->member);
        return part;
    }
    View whole = whole_view(slot, expr->span);
    whole.exact = false;
    return whole;
}

Command HostState::transfer(Command command) const {
    for (const auto& [view, writes] : command.views()) add_touches(*view, writes, pipeline, command.touches);
    return command;
}

Command& HostState::stamp(Command& command) const {
    command.step = step;
    command.epoch = epoch;
    command.certain = is_certain();
    return command;
}

std::optional<HostArray> HostState::read(uint32_t slot, const Region& region, const Span& span) {
    const View source = part_view(Slot(slot), region, span);
    return read_back(source, true, source);
}

std::optional<HostArray> HostState::read_some(uint32_t slot, const Span& span) {
    const View whole = whole_view(Slot(slot), span);
    return read_back(whole, false, whole);
}

std::optional<HostArray> HostState::read_window(uint32_t slot, const Region& region, const Span& span) {
    return read_back(part_view(Slot(slot), region, span), false, whole_view(Slot(slot), span));
}

std::optional<Summary> HostState::summarize(const Selection& selection, Reduction wanted, const Span& span) {
    View source = part_view(Slot(selection.slot), selection.region, span);
    source.member = selection.member;
    Command command = transfer({.work = ReadBack{std::move(source), true}});
    return visitor.summarize(stamp(command), wanted, *this);
}

std::optional<HostArray> HostState::read_back(const View& source, bool uses_all, const View& touched) {
    if (touched.region.count() == 0) return HostArray::allocate(layout_of(source, pipeline));
    Command command{.work = ReadBack{source, uses_all}};
    add_touches(touched, false, pipeline, command.touches);
    return visitor.read(stamp(command), *this);
}

}  // namespace clpipe
