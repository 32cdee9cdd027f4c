// The steps that read data back: save, print, expect and assert.

#include <fmt/core.h>

#include <cmath>

#include "expr/lanes.hpp"
#include "pipeline/walk/data_commands.hpp"

namespace clpipe {
namespace {

template <typename Work>
Command reading(const View& source, Work work, const Pipeline& pipeline) {
    Command command{.work = std::move(work)};
    add_touches(source, false, pipeline, command.touches);
    return command;
}

/// Nothing when the expression is absent or unknown.
std::optional<Value> known_value(const Expr& expr, Frame& frame) {
    const Value value = expr ? evaluate(expr, frame) : Value{};
    return value.known() ? std::optional(value) : std::nullopt;
}

std::optional<Value> margin(const Expr& expr, std::string_view key, Frame& frame) {
    std::optional<Value> value = known_value(expr, frame);
    const double number = value ? to_real(*value, expr->span) : 0;
    if (number >= 0 && std::isfinite(number)) return value;
    fail(error("invalid-value", expr->span, fmt::format("`{}` cannot be {}", key, to_string(*value)))
             .help("give a finite number that is 0 or more"));
}

Tolerance evaluate_tolerance(const ToleranceDecl& limits, Frame& frame) {
    Tolerance tolerance;
    if (const auto value = margin(limits.abs, "abs", frame)) tolerance.abs = to_real(*value, {});
    if (const auto value = margin(limits.rel, "rel", frame)) tolerance.rel = to_real(*value, {});
    if (const auto value = margin(limits.psnr, "psnr", frame)) tolerance.psnr = to_real(*value, {});
    if (const auto value = margin(limits.ulp, "ulp", frame))
        tolerance.ulp = to_integer(*value, limits.ulp->span);
    if (const auto value = margin(limits.mismatches, "mismatches", frame)) {
        tolerance.mismatches = to_integer(*value, limits.mismatches->span);
    }
    return tolerance;
}

Path output_path(const Template& text, Frame& frame) {
    const Value value = render(text, frame);
    if (!value.known()) return {};
    Path path = Path(to_string(value)).lexically_normal();
    if (path.is_absolute() || (!path.empty() && *path.begin() == "..")) {
        fail(error("save-path", text.span, fmt::format("'{}' is outside the output folder", to_string(value)))
                 .help("give a relative path without '..', and pick the folder with --out"));
    }
    if (!path.has_filename() || path == ".") {
        fail(error("save-path", text.span, fmt::format("'{}' names no file", to_string(value)))
                 .help("end the path with a name such as result.npy"));
    }
    return path;
}

/// Adds the two sides of each comparison that makes `condition` false.
void explain_falsehood(const Expr& condition, Frame& frame, Diagnostic& failure) {
    if (condition->kind != ExprNode::Kind::binary) return;
    const Expr& left = condition->operands[0];
    const Expr& right = condition->operands[1];
    if (condition->op == Operator::logical_and) {
        const Value first = evaluate(left, frame);
        explain_falsehood(first.known() && !to_boolean(first, left->span) ? left : right, frame, failure);
    } else if (condition->op >= Operator::equal && condition->op <= Operator::greater_equal) {
        failure.note(fmt::format("the left side is {} and the right side is {}",
                                 to_string(evaluate(left, frame)), to_string(evaluate(right, frame))),
                     condition->span == failure.span ? Span{} : condition->span);
    }
}

}  // namespace

Command command_for(const SaveDecl& save, HostState& state) {
    Save work{state.view(save.source), {output_path(save.path, state), save.format, save.path.span}};
    if (const auto append = known_value(save.append, state))
        work.append = to_boolean(*append, save.append->span);
    if (const auto scale = known_value(save.scale, state))
        work.file.scale = to_real(*scale, save.scale->span);
    return reading(work.source, work, state.pipeline);
}

Command command_for(const PrintDecl& print, HostState& state) {
    if (const auto* text = std::get_if<Template>(&print.what))
        return {.work = Print{{}, to_string(render(*text, state))}};
    const Expr& expr = std::get<Expr>(print.what);
    if (selected_resource(expr) != nullptr) {
        const View source = state.view(expr);
        if (!source.exact || !source.region.shape.empty())
            return reading(source, Print{source, print.text}, state.pipeline);
    }
    const Value value = evaluate(expr, state);
    const bool is_message = print.text.starts_with('"') || print.text.starts_with('\'');
    return {.work = Print{{}, is_message ? to_string(value) : print.text + " = " + to_string(value)}};
}

Command command_for(const ExpectDecl& expect, HostState& state) {
    Expect work{state.view(expect.source),
                std::get_if<DataSpec>(&expect.wanted),
                {},
                evaluate_tolerance(expect.tolerance, state)};
    if (const auto* golden = std::get_if<Template>(&expect.wanted)) {
        const Value path = render(*golden, state);
        if (path.known()) work.golden.path = input_path(std::get<Text>(path.data), state.pipeline.folder());
        work.golden.span = golden->span;
    }
    return reading(work.source, work, state.pipeline);
}

void check_assertion(const AssertDecl& assertion, HostState& state) {
    const Value truth = evaluate_condition(assertion.condition, state);
    if (!truth.known() || (!is_nan(truth) && to_boolean(truth, assertion.condition->span))) return;
    Diagnostic failure = error("assertion", assertion.condition->span,
                               fmt::format("`{}` is {}", assertion.text, is_nan(truth) ? "nan" : "false"));
    if (!is_nan(truth)) explain_falsehood(assertion.condition, state, failure);
    fail(failure.exits(ExitStatus::wrong_result));
}

}  // namespace clpipe
