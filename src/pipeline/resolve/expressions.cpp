// The expressions of a step: listing them, binding them, and the rules for its conditions.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

class ExpressionLister {
public:
    explicit ExpressionLister(const ExprVisitor& visit) : visit_(visit) {}

    template <typename... Parts>
    void all(Parts&... parts) {
        ((*this)(parts), ...);
    }
    template <typename... Forms>
    void operator()(std::variant<Forms...>& form) {
        std::visit(*this, form);
    }
    template <typename Item>
    void operator()(std::vector<Item>& items) {
        for (Item& item : items) all(item);
    }

    void operator()(Expr& expr) {
        if (expr) visit_(expr, {});
    }
    void operator()(Template& text) { all(text.parts); }
    void operator()(Template::Part& part) { all(part.expr); }

    void operator()(DataSpec& data) {
        walk_data(data, visit_, [](const FileData&) {});
    }

    void operator()(OpaqueStep& /*step*/) {}
    void operator()(SwapStep& /*step*/) {}
    void operator()(RunStep& run) { all(run.bindings, run.size.items, run.local.items, run.offset.items); }
    void operator()(Binding& binding) { all(binding.expr); }
    void operator()(FillDecl& fill) { all(fill.target, fill.data); }
    void operator()(CopyDecl& copy) { all(copy.source, copy.target); }
    void operator()(SaveDecl& save) { all(save.source, save.path, save.append, save.scale, save.header); }
    void operator()(PrintDecl& print) { all(print.what); }
    void operator()(ExpectDecl& expect) { all(expect.source, expect.wanted, expect.tolerance); }
    void operator()(ToleranceDecl& limits) {
        all(limits.abs, limits.rel, limits.ulp, limits.psnr, limits.mismatches);
    }
    void operator()(AssertDecl& check) { all(check.condition); }
    void operator()(BreakDecl& leave) { all(leave.test); }
    void operator()(SetStep& set) { all(set.assignments); }
    void operator()(SetStep::Assignment& assignment) { all(assignment.value); }
    void operator()(CallStep& call) { all(call.values, call.constraints, call.slices); }
    void operator()(CallStep::Assignment& assignment) { all(assignment.value); }
    void operator()(Condition& constraint) { all(constraint.test); }
    void operator()(CallStep::Slice& slice) { all(slice.expr); }
    void operator()(ForStep& loop) { all(loop.over); }
    void operator()(ForDecl::Counted& range) { all(range.arguments); }
    void operator()(ForDecl::Listed& values) { all(values.list); }
    void operator()(ForDecl::Files& files) { all(files.pattern); }
    void operator()(DoStep& loop) { all(loop.while_test, loop.until_test, loop.max); }

private:
    const ExprVisitor& visit_;
};

/// The resource whose every element is in the value of `expr`, if that is certain.
const ExprNode* spread_resource(const Expr& expr) {
    if (expr->kind == ExprNode::Kind::resource || is_slice(expr)) return selected_resource(expr);
    const bool compares_each =
        expr->kind == ExprNode::Kind::call && (expr->name == "eq" || expr->name == "ne");
    if (expr->kind != ExprNode::Kind::unary && expr->kind != ExprNode::Kind::binary && !compares_each)
        return nullptr;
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

/// Adds what decides whether a `break` in `block` is taken. True if there is one.
bool collect_break_tests(const Block& block, const Pipeline& pipeline, Dependencies& needs) {
    bool found = false;
    for (const StepId id : block) {
        const Step& step = pipeline.steps[id];
        if (const auto* leave = std::get_if<BreakDecl>(&step.action)) {
            collect_dependencies(leave->test, needs);
        } else if (step.role() != Step::Role::group || !collect_break_tests(*step.body(), pipeline, needs)) {
            continue;
        }
        collect_dependencies(step.condition, needs);
        found = true;
    }
    return found;
}

}  // namespace

Expr bind_in_step(const Expr& expr, const Step& step, Scope& scope, const std::vector<Name>& indices) {
    return step.condition || step.parent ? bind_guarded(expr, scope, indices)
                                         : bind_expr(expr, scope, indices);
}

void for_each_expression(Action& action, const ExprVisitor& visit) {
    ExpressionLister(visit).all(action);
}

void require_one_answer(const Expr& condition) {
    const ExprNode* resource = condition ? spread_resource(condition) : nullptr;
    if (resource == nullptr) return;
    fail(error("wrong-type", condition->span,
               fmt::format("a condition needs one answer, but this has one for each element of '{}'",
                           resource->name))
             .help(fmt::format("test one element, as in {}[0], or put all(...) or any(...) around it",
                               resource->name)));
}

void require_loop_limit(const Step& step, const Pipeline& pipeline) {
    const auto* loop = std::get_if<DoStep>(&step.action);
    if (loop == nullptr || !loop->test() || loop->max) return;
    const Expr& test = loop->test();
    std::multimap<uint32_t, Expr> assigned;
    for (const Step& inner : pipeline.subtree(step)) {
        const auto* set = std::get_if<SetStep>(&inner.action);
        if (set == nullptr) continue;
        for (const auto& [variable, value] : set->assignments) assigned.emplace(variable, value);
    }
    Dependencies needs;
    collect_dependencies(test, needs);
    const bool is_endless =
        test->value.is_number() && to_boolean(test->value, {}) == (loop->while_test != nullptr);
    if (is_endless) collect_break_tests(loop->body, pipeline, needs);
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
