#include <algorithm>

#include "expr/bind.hpp"
#include "expr/fold.hpp"

namespace clpipe {
namespace {

enum class Need : uint64_t { variable, resource, contents };

void add_once(Need need, uint32_t slot, Dependencies& into) {
    if (!into.seen.insert(static_cast<uint64_t>(need) << 32 | slot).second) return;
    (need == Need::variable   ? into.variables
     : need == Need::resource ? into.resources
                              : into.contents)
        .push_back(slot);
}

/// Of a selection that is only measured: its bounds are evaluated, but its resource is not read.
void collect_measured(const ExprNode& selection, Dependencies& into) {
    if (selection.kind == ExprNode::Kind::resource) return add_once(Need::resource, selection.slot, into);
    collect_measured(*selection.operands[0], into);
    for (size_t i = 1; i < selection.operands.size(); ++i) collect_dependencies(selection.operands[i], into);
}

}  // namespace

void collect_dependencies(const Expr& expr, Dependencies& into) {
    if (!expr) return;
    if (measured_resource(*expr) != nullptr) return collect_measured(*expr->operands[0], into);
    if (expr->kind == ExprNode::Kind::variable) add_once(Need::variable, expr->slot, into);
    if (expr->kind == ExprNode::Kind::resource) {
        add_once(Need::resource, expr->slot, into);
        add_once(Need::contents, expr->slot, into);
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

bool is_slice(const Expr& bound) {
    const auto is_range = [](const Expr& index) { return index && index->kind == ExprNode::Kind::range; };
    return bound->kind == ExprNode::Kind::subscript && bound->operands[0]->kind == ExprNode::Kind::resource &&
           std::any_of(bound->operands.begin(), bound->operands.end(), is_range);
}

}  // namespace clpipe
