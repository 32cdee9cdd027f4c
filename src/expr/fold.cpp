#include "expr/fold.hpp"

#include <algorithm>

#include "expr/functions.hpp"
#include "expr/lanes.hpp"

namespace clpipe {
namespace {

bool is_fixed_operand(const Expr& operand) {
    if (!operand || operand->kind == ExprNode::Kind::constant) return true;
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

}  // namespace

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
    return measures ? selected_resource(node.operands[0]) : nullptr;
}

Expr fold(const Expr& expr, const ResourceShape* shape) {
    if (expr->kind == ExprNode::Kind::range || expr->kind == ExprNode::Kind::entry) return expr;
    if (shape != nullptr && has_fixed_bounds(*expr->operands[0]))
        return constant_expr(evaluate_constant(expr, shape), expr->span);
    // What becomes of a NaN here depends on whether the whole expression is a condition.
    if (tests_truth(*expr) && is_nan(expr->operands[0]->value)) return expr;
    if (is_lazy(*expr) && expr->operands[0]->kind == ExprNode::Kind::constant) return fold_lazy(expr);
    if (!std::all_of(expr->operands.begin(), expr->operands.end(), is_fixed_operand)) return expr;
    return make_expr({.list_test = expr->list_test, .span = expr->span, .value = evaluate_constant(expr)});
}

}  // namespace clpipe
