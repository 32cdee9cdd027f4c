#include "data/formula/snapshot.hpp"

#include <algorithm>

#include "base/diagnostic.hpp"

namespace clpipe {
namespace {

bool uses_index(const Expr& expr) {
    return expr && (expr->kind == ExprNode::Kind::index ||
                    std::any_of(expr->operands.begin(), expr->operands.end(), uses_index));
}

}  // namespace

Snapshot::Snapshot(const Expr& expr, Frame& frame) {
    Dependencies needs;
    collect_dependencies(expr, needs);
    for (const uint32_t slot : needs.resources) shapes_.emplace(slot, frame.shape(slot));
    for (const uint32_t slot : needs.contents) contents_.emplace(slot, frame.read_some(slot, expr->span));
    copy_variables(expr, frame);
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
    const std::optional<HostArray>& whole = contents_.at(slot);
    if (!whole) return std::nullopt;
    if (!region.is_contiguous() || region.count() == 0) return extract(*whole, region);
    // Borrows the bytes, because threads would queue for a shared count of owners.
    const std::shared_ptr<std::byte> bytes(std::shared_ptr<void>(), whole->element(region.hull().begin));
    return HostArray{{whole->layout.type, region.shape}, bytes};
}

Expr hoist_constants(const Expr& expr, Frame& frame) {
    using Kind = ExprNode::Kind;
    if (!expr || expr->kind == Kind::constant) return expr;
    const bool has_value =
        expr->kind != Kind::range && expr->kind != Kind::entry && selected_resource(expr) == nullptr;
    if (has_value && !uses_index(expr)) {
        try {
            return constant_expr(evaluate(expr, frame), expr->span);
        } catch (const Failure&) {
            return expr;
        }
    }
    ExprNode node = *expr;
    for (Expr& operand : node.operands) operand = hoist_constants(operand, frame);
    return make_expr(std::move(node));
}

}  // namespace clpipe
