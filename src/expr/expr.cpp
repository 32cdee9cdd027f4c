#include "expr/expr.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/diagnostic.hpp"

namespace clpipe {

Expr make_expr(ExprNode node) {
    uint64_t weight = 1;
    node.depth = 1;
    node.free_indices = node.kind == ExprNode::Kind::index ? index_bit(node.slot) : 0;
    for (const Expr& operand : node.operands) {
        if (!operand) continue;
        weight += operand->weight;
        node.depth = std::max(node.depth, operand->depth + 1);
        node.free_indices |= operand->free_indices;
    }
    if (node.kind == ExprNode::Kind::loop) node.free_indices &= ~index_bit(node.slot);
    if (node.depth > max_expr_depth) fail_as_too_deep(node.span);
    if (weight > max_expr_weight) {
        fail(
            error("expression-too-large", node.span,
                  fmt::format("this expression has {} terms once its names are replaced, but the limit is {}",
                              weight, max_expr_weight))
                .help("compute a part of it once with a `set` step, or move listed data to a file"));
    }
    node.weight = static_cast<uint32_t>(weight);
    return std::make_shared<const ExprNode>(std::move(node));
}

Expr make_expr(ExprNode::Kind kind, Span span, std::vector<Expr> operands, std::string name) {
    return make_expr(
        {.kind = kind, .span = std::move(span), .name = std::move(name), .operands = std::move(operands)});
}

Expr constant_expr(Value value, Span span) {
    auto node = std::make_shared<ExprNode>();
    node->value = std::move(value);
    node->span = std::move(span);
    return node;
}

void fail_as_too_deep(const Span& span) {
    fail(error("expression-too-large", span,
               fmt::format("this expression is nested deeper than the limit of {} levels", max_expr_depth))
             .help("compute a part of it once with a `set` step, or add many terms with sum([a, b, c])"));
}

}  // namespace clpipe
