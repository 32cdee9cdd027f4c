#include "expr/formula/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/diagnostic.hpp"
#include "expr/functions.hpp"

namespace clpipe {

std::optional<uint64_t> Window::position_of(uint64_t flat) const {
    uint64_t position = 0;
    uint64_t stride = 1;
    for (size_t axis = region.ranges.size(); axis-- > 0; flat /= region.parent[axis]) {
        const Range& range = region.ranges[axis];
        const uint64_t index = flat % region.parent[axis];
        if (index < range.begin || index >= range.end) return std::nullopt;
        position += (index - range.begin) * stride;
        stride *= range.size();
    }
    return position;
}

bool Window::holds(const Region& part) const {
    const auto holds_run = [&](const Range& run) {
        const auto first = position_of(run.begin);
        return first && position_of(run.end - 1) == *first + run.size() - 1;
    };
    if (region.is_whole() || part.count() == 0) return true;
    return part.is_contiguous() ? holds_run(part.hull()) : std::ranges::all_of(part.runs(), holds_run);
}

Snapshot::Snapshot(const Expr& body, std::optional<Shape> extents, Frame& frame)
    : extents_(std::move(extents)), span_(body->span) {
    Dependencies needs;
    collect_dependencies(body, needs);
    for (const uint32_t slot : needs.resources) shapes_.emplace(slot, frame.shape(slot));
    copy_variables(body, frame);
    // Below this size, another read costs more than the elements that it saves.
    constexpr uint64_t least_windowed_bytes = 64 << 10;
    for (const uint32_t slot : needs.contents) {
        std::vector<Window>& windows = windows_[slot];
        if (extents_ && shape(slot).layout.bytes() >= least_windowed_bytes) continue;
        if (const auto data = frame.read_some(slot, span_))
            windows.push_back({Region::whole(data->layout.shape), *data});
    }
    if (extents_) copy_contents(body, frame);
}

/// Inner selections come first, since the reach of `a[start[t] + i]` depends on data.
void Snapshot::copy_contents(const Expr& expr, Frame& frame) {
    if (!expr) return;
    const bool is_measured = expr->function != nullptr && expr->function->kind == Function::Kind::geometry;
    const Expr& selection = is_measured ? expr->operands[0] : expr;
    const ExprNode* resource = strided_resource(selection);
    if (resource == nullptr) {
        for (const Expr& operand : expr->operands) copy_contents(operand, frame);
        return;
    }
    for (const ExprNode* node = selection.get(); node != resource; node = node->operands[0].get()) {
        for (const Expr& index : std::span(node->operands).subspan(1)) copy_contents(index, frame);
    }
    if (!is_measured) copy_window(selection, resource->slot, frame);
}

void Snapshot::copy_window(const Expr& selection, uint32_t slot, Frame& frame) {
    constexpr size_t most_windows = 32;
    std::vector<Window>& windows = windows_.at(slot);
    if (!windows.empty() && windows[0].region.is_whole()) return;
    const Region reach = reach_of(selection, *extents_, *this);
    uint64_t copied = reach.count();
    for (const Window& window : windows) copied += window.region.count();
    // One whole read serves all the other points of a stencil too, and may need no copy at all.
    const ArrayLayout& layout = shape(slot).layout;
    if (windows.size() == most_windows || copied > layout.count() / 8) {
        if (const auto data = frame.read_some(slot, span_)) windows = {{Region::whole(layout.shape), *data}};
    } else if (window_with(slot, reach) == nullptr) {
        if (const auto data = frame.read_window(slot, reach, span_)) windows.push_back({reach, *data});
    }
}

const Window* Snapshot::window_with(uint32_t slot, const Region& region) const {
    const std::vector<Window>& windows = windows_.at(slot);
    const auto found =
        std::ranges::find_if(windows, [&](const Window& window) { return window.holds(region); });
    return found == windows.end() ? nullptr : &*found;
}

bool Snapshot::has_data() const {
    return std::ranges::none_of(windows_, [](const auto& resource) { return resource.second.empty(); });
}

const Window* Snapshot::window_of(const Expr& selection) {
    return window_with(strided_resource(selection)->slot,
                       reach_of(selection, extents_.value_or(Shape()), *this));
}

void Snapshot::copy_variables(const Expr& expr, Frame& frame) {
    if (!expr) return;
    for (const Expr& operand : expr->operands) copy_variables(operand, frame);
    if (expr->kind != ExprNode::Kind::variable) return;
    try {
        variables_.emplace(expr->slot, frame.variable(*expr));
    } catch (const Failure&) {
        variables_.emplace(expr->slot, std::current_exception());
    }
}

const Value& Snapshot::variable(const ExprNode& node) {
    const auto& kept = variables_.at(node.slot);
    if (const auto* problem = std::get_if<std::exception_ptr>(&kept)) std::rethrow_exception(*problem);
    return std::get<Value>(kept);
}

std::optional<HostArray> Snapshot::read(uint32_t slot, const Region& region, const Span& /*span*/) {
    if (windows_.at(slot).empty()) return std::nullopt;
    const Window* window = window_with(slot, region);
    if (window == nullptr) throw std::logic_error("a formula read outside its reach");
    const HostArray& data = window->data;
    const auto element = [&](uint64_t flat) {
        return data.element(window->region.is_whole() ? flat : *window->position_of(flat));
    };
    if (region.run_count() == 1) {
        // Borrows the bytes, because threads would queue for a shared count of owners.
        const std::shared_ptr<std::byte> bytes(std::shared_ptr<void>(), element(region.hull().begin));
        return HostArray{{data.layout.type, region.shape}, bytes};
    }
    const HostArray part = HostArray::allocate({data.layout.type, region.shape});
    uint64_t filled = 0;
    for (const Range& run : region.runs()) {
        std::memcpy(part.element(filled), element(run.begin), run.size() * data.layout.type->size);
        filled += run.size();
    }
    return part;
}

}  // namespace clpipe
