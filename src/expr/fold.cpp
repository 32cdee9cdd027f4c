// What can be told from a bound tree alone: its constant parts, and what else it needs.

#include <algorithm>

#include "expr/bind.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"
#include "expr/lists.hpp"

namespace clpipe {
namespace {

bool is_fixed_operand(const Expr& operand) {
    if (!operand || operand->kind == ExprNode::Kind::constant) return true;
    if (operand->kind == ExprNode::Kind::loop) {
        Dependencies needs;
        collect_dependencies(operand, needs);
        return needs.empty() && !uses_index(operand);
    }
    const bool only_groups = operand->kind == ExprNode::Kind::range || operand->kind == ExprNode::Kind::entry;
    return only_groups && std::all_of(operand->operands.begin(), operand->operands.end(), is_fixed_operand);
}

bool has_fixed_bounds(const ExprNode& selection) {
    return selection.kind == ExprNode::Kind::resource ||
           (std::all_of(selection.operands.begin() + 1, selection.operands.end(), is_fixed_operand) &&
            has_fixed_bounds(*selection.operands[0]));
}

/// For `if`, `and` and `or` with a constant test.
Expr fold_lazy(const Expr& expr) {
    const Expr& test = expr->operands[0];
    if (is_unknown(test->value)) return constant_expr({}, expr->span);
    if (!test->value.is_number()) return constant_expr(evaluate_constant(expr), expr->span);
    const bool holds = to_boolean(test->value, test->span);
    if (expr->kind == ExprNode::Kind::call) return expr->operands[holds ? 1 : 2];
    return holds == (expr->op == Operator::logical_or) ? test : expr->operands[1];
}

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

bool has_value(const ExprNode& node) {
    using Kind = ExprNode::Kind;
    return node.kind != Kind::range && node.kind != Kind::entry && node.kind != Kind::loop;
}

bool has_step(const Expr& index) {
    return index->kind == ExprNode::Kind::range && index->operands.size() == 3;
}

bool is_lazy(const ExprNode& node) {
    if (node.kind == ExprNode::Kind::call) return node.function->kind == Function::Kind::choice;
    return node.kind == ExprNode::Kind::binary &&
           (node.op == Operator::logical_and || node.op == Operator::logical_or);
}

bool tests_truth(const ExprNode& node) {
    if (node.kind == ExprNode::Kind::unary) return node.op == Operator::logical_not;
    return is_lazy(node) || (node.kind == ExprNode::Kind::call && node.name == "bool");
}

Value evaluate_constant(const Expr& expr, const ResourceShape* shape) {
    ConstantFrame frame(shape);
    return evaluate(expr, frame);
}

const ExprNode* measured_resource(const ExprNode& node) {
    const bool measures = node.function != nullptr && node.function->kind == Function::Kind::geometry;
    return measures ? strided_resource(node.operands[0]) : nullptr;
}

Expr fold(const Expr& expr, const ResourceShape* shape) {
    if (!has_value(*expr)) return expr;
    if (shape != nullptr && has_fixed_bounds(*expr->operands[0]))
        return constant_expr(evaluate_constant(expr, shape), expr->span);
    // What becomes of a NaN here depends on whether the whole expression is a condition.
    if (tests_truth(*expr) && is_nan(expr->operands[0]->value)) return expr;
    if (is_lazy(*expr) && expr->operands[0]->kind == ExprNode::Kind::constant) return fold_lazy(expr);
    if (!std::all_of(expr->operands.begin(), expr->operands.end(), is_fixed_operand)) return expr;
    return make_expr({.list_test = expr->list_test, .span = expr->span, .value = evaluate_constant(expr)});
}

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
        if (std::ranges::any_of(node->operands, has_step)) return nullptr;
        node = node->operands[0].get();
    }
    return node != nullptr && node->kind == ExprNode::Kind::resource ? node : nullptr;
}

const ExprNode* strided_resource(const Expr& expr) {
    return selected_resource(expr && expr->kind == ExprNode::Kind::subscript ? expr->operands[0] : expr);
}

bool uses_index(const Expr& expr) {
    return expr && expr->free_indices != 0;
}

}  // namespace clpipe
