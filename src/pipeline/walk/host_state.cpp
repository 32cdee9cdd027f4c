#include "pipeline/walk/host_state.hpp"

#include <fmt/core.h>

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

}  // namespace

HostState::HostState(const Pipeline& walked, Visitor& receiver)
    : pipeline(walked),
      visitor(receiver),
      variables_(walked.variables.size()),
      resources_(walked.resources.size()),
      unsettled_(walked.resources.size()) {
    std::iota(resources_.begin(), resources_.end(), ResourceId());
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

void HostState::assign(uint32_t variable, Value value) {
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
        for (const uint32_t variable : each.variables_set()) assign(variable, {});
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
    return {resources_[slot], slot, Region::whole(shape(slot).layout.shape), std::nullopt,
            is_settled(slot), span};
}

View HostState::view(const Expr& expr) {
    const Slot slot(selected_resource(expr)->slot);
    std::optional<Selection> selection = is_settled(slot) ? select(expr, *this) : std::nullopt;
    if (selection)
        return {resources_[slot], slot, std::move(selection->region), std::move(selection->member), true,
                expr->span};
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
    const View source{resources_[slot], Slot(slot), region, std::nullopt, true, span};
    return read_back(source, true, source);
}

std::optional<HostArray> HostState::read_some(uint32_t slot, const Span& span) {
    const View whole = whole_view(Slot(slot), span);
    return read_back(whole, false, whole);
}

std::optional<HostArray> HostState::read_window(uint32_t slot, const Region& region, const Span& span) {
    return read_back({resources_[slot], Slot(slot), region, std::nullopt, true, span}, false,
                     whole_view(Slot(slot), span));
}

std::optional<HostArray> HostState::read_back(const View& source, bool uses_all, const View& touched) {
    if (touched.region.count() == 0) return HostArray::allocate(layout_of(source, pipeline));
    Command command{.work = ReadBack{source, uses_all}};
    add_touches(touched, false, pipeline, command.touches);
    return visitor.read(stamp(command), *this);
}

}  // namespace clpipe
