#include "pipeline/resolve/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace clpipe {
namespace {

/// The resource whose every element is in the value of `expr`, if that is certain.
const ExprNode* spread_resource(const Expr& expr) {
    if (expr->kind == ExprNode::Kind::resource || is_slice(expr)) return selected_resource(expr);
    if (expr->kind != ExprNode::Kind::unary && expr->kind != ExprNode::Kind::binary) return nullptr;
    // Two lists compare as wholes, so `==` spreads only against a number.
    const bool compares = expr->kind == ExprNode::Kind::binary &&
                          (expr->op == Operator::equal || expr->op == Operator::not_equal);
    if (compares && !expr->operands[0]->value.is_number() && !expr->operands[1]->value.is_number())
        return nullptr;
    for (const Expr& operand : expr->operands) {
        if (const ExprNode* resource = spread_resource(operand)) return resource;
    }
    return nullptr;
}

void collect_assignments(const Block& block, const Pipeline& pipeline,
                         std::multimap<uint32_t, Expr>& assigned) {
    for (const StepId id : block) {
        const Step& step = pipeline.steps[id];
        if (step.body() != nullptr) collect_assignments(*step.body(), pipeline, assigned);
        const auto* set = std::get_if<SetStep>(&step.action);
        if (set == nullptr) continue;
        for (const auto& [variable, value] : set->assignments) assigned.emplace(variable, value);
    }
}

}  // namespace

void require_one_answer(const Expr& condition) {
    const ExprNode* resource = condition ? spread_resource(condition) : nullptr;
    if (resource == nullptr) return;
    fail(error("wrong-type", condition->span,
               fmt::format("a condition needs one answer, but this has one for each element of '{}'",
                           resource->name))
             .help(fmt::format("test one element, as in {}[0], or put all(...) or any(...) around it",
                               resource->name)));
}

void require_loop_limit(const DoStep& loop, const Pipeline& pipeline) {
    const Expr& test = loop.while_test ? loop.while_test : loop.until_test;
    if (!test || loop.max) return;
    std::multimap<uint32_t, Expr> assigned;
    collect_assignments(loop.body, pipeline, assigned);
    Dependencies needs;
    collect_dependencies(test, needs);
    // The list grows as it is followed.
    for (size_t next = 0; next < needs.variables.size(); ++next) {
        const auto [first, end] = assigned.equal_range(needs.variables[next]);
        for (auto each = first; each != end; ++each) collect_dependencies(each->second, needs);
    }
    if (needs.contents.empty()) return;
    fail(error("missing-max", test->span, "this loop ends on device data, so it needs a `max`")
             .help("add `max: 1000`, the most passes that it may take before the run fails"));
}

}  // namespace clpipe
