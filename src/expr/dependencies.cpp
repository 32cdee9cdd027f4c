#include <algorithm>

#include "expr/bind.hpp"
#include "expr/fold.hpp"

namespace clpipe {
namespace {

void add_once(std::vector<uint32_t>& slots, uint32_t slot) {
    if (std::find(slots.begin(), slots.end(), slot) == slots.end()) slots.push_back(slot);
}

/// Of a selection that is only measured: its bounds are evaluated, but its resource is not read.
void collect_measured(const ExprNode& selection, Dependencies& into) {
    if (selection.kind == ExprNode::Kind::resource) return add_once(into.resources, selection.slot);
    collect_measured(*selection.operands[0], into);
    for (size_t i = 1; i < selection.operands.size(); ++i) collect_dependencies(selection.operands[i], into);
}

}  // namespace

void collect_dependencies(const Expr& expr, Dependencies& into) {
    if (!expr) return;
    if (measured_resource(*expr) != nullptr) return collect_measured(*expr->operands[0], into);
    if (expr->kind == ExprNode::Kind::variable) add_once(into.variables, expr->slot);
    if (expr->kind == ExprNode::Kind::resource) {
        add_once(into.resources, expr->slot);
        add_once(into.contents, expr->slot);
    }
    for (const Expr& operand : expr->operands) collect_dependencies(operand, into);
}

const ExprNode* selected_resource(const Expr& expr) {
    const ExprNode* node = expr.get();
    while (node != nullptr &&
           (node->kind == ExprNode::Kind::member || node->kind == ExprNode::Kind::subscript)) {
        node = node->operands[0].get();
    }
    return node != nullptr && node->kind == ExprNode::Kind::resource ? node : nullptr;
}

}  // namespace clpipe
