#include "expr/evaluate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/diagnostic.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"
#include "expr/lists.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

bool condition_holds(const Value& value, const Span& span) {
    if (value.parts() != nullptr) {
        fail(error("wrong-type", span, "a condition needs one value, but this is a list")
                 .help("combine its items with all(...) or any(...)"));
    }
    return to_boolean(value, span);
}

Value member_value(const Value& whole, const ExprNode& node) {
    if (is_unknown(whole)) return {};
    const Composite* parts = whole.parts();
    std::vector<std::string> names;
    if (parts != nullptr) {
        if (const auto item = item_named(node.name, parts->names, parts->items.size()))
            return parts->items[*item];
        const Type vector = parts->names.empty() ? numeric_type(Scalar::u8, parts->items.size()) : nullptr;
        names = vector ? member_names(*vector) : parts->names;
    }
    const Type type = type_of(whole);
    fail(error("unknown-field", name_span(node),
               fmt::format("{} has no field '{}'", type ? type->name : "this value", node.name))
             .suggest(node.name, names));
}

Value nested_values(const HostArray& array, const Member& part, std::span<const uint64_t> shape,
                    uint64_t& next) {
    if (shape.empty()) return load(part.type, array.element(next++) + part.offset);
    Composite rows;
    rows.items.reserve(shape[0]);
    for (uint64_t i = 0; i < shape[0]; ++i)
        rows.items.push_back(nested_values(array, part, shape.subspan(1), next));
    return Value::composite(std::move(rows));
}

void check_listable(const Picked& picked, const ExprNode& resource, const Span& span) {
    uint64_t values = leaf_count(*picked.part.type);
    for (const uint64_t extent : picked.selection.region.shape)
        values = saturating_multiply(values, std::max<uint64_t>(extent, 1));
    if (values <= max_list_values) return;
    fail(error("expression-too-large", span,
               fmt::format("this takes {} values of '{}' as a list, but the limit is {}", values,
                           resource.name, max_list_values))
             .help("pick an element with an index; sum(), min(), max() and formulas take any size"));
}

}  // namespace

Value Evaluator::value_of(const Expr& expr) {
    using Kind = ExprNode::Kind;
    const ExprNode& node = *expr;
    switch (node.kind) {
        case Kind::constant: return node.value;
        case Kind::variable: return frame_.variable(node);
        case Kind::index: return node.slot < indices_.size() ? Value::integer(indices_[node.slot]) : Value{};
        case Kind::unary:
            return tests_truth(node) ? truth_test(node)
                                     : apply_unary(node.op, value_of(node.operands[0]), node.span);
        case Kind::binary: {
            if (node.op == Operator::logical_and || node.op == Operator::logical_or) return truth_test(node);
            const Value left = value_of(node.operands[0]);
            return apply_binary(node.op, left, value_of(node.operands[1]), node.span);
        }
        case Kind::call: return tests_truth(node) ? truth_test(node) : call(node);
        case Kind::cast:
            return with_operands(node,
                                 [&](auto arguments) { return cast_value(node.type, arguments, node.span); });
        case Kind::resource: return contents(expr);
        case Kind::member:
            return selected_resource(expr) != nullptr ? contents(expr)
                                                      : member_value(value_of(node.operands[0]), node);
        case Kind::subscript: return selected_resource(expr) != nullptr ? contents(expr) : subscript(node);
        case Kind::list:
        case Kind::mapping: return composite(node);
        case Kind::entry: return value_of(node.operands[0]);
        case Kind::name:
        case Kind::range: break;
    }
    throw std::logic_error("an expression was evaluated before it was bound");
}

template <typename Use>
Value Evaluator::with_operands(const ExprNode& node, const Use& use) {
    // The usual few arguments stay off the heap, because loops evaluate them millions of times.
    std::array<Value, 3> few;
    const size_t count = node.operands.size();
    std::vector<Value> many(count > few.size() ? count : 0);
    const std::span<Value> values =
        many.empty() ? std::span<Value>(few).first(count) : std::span<Value>(many);
    for (size_t i = 0; i < count; ++i) values[i] = value_of(node.operands[i]);
    return use(std::span<const Value>(values));
}

Value Evaluator::truth_test(const ExprNode& node) {
    Value test = value_of(node.operands[0]);
    const bool is_or = node.op == Operator::logical_or;
    if (is_unknown(test)) return {};
    if (is_condition_ && is_nan(test)) {
        if (node.kind != ExprNode::Kind::binary) return test;
        // The other side may settle it, as in `x or isnan(x)`.
        Value other = value_of(node.operands[1]);
        return is_unknown(other) || condition_holds(other, node.operands[1]->span) == is_or ? other : test;
    }
    if (node.kind == ExprNode::Kind::unary) return apply_unary(node.op, test, node.span);
    if (!is_lazy(node)) return call_function(*node.function, {&test, 1}, node.span);
    const bool truth = condition_holds(test, node.operands[0]->span);
    if (node.kind == ExprNode::Kind::call) return value_of(node.operands[truth ? 1 : 2]);
    return truth == is_or ? test : value_of(node.operands[1]);
}

Value Evaluator::call(const ExprNode& node) {
    const Function& function = *node.function;
    if (function.kind == Function::Kind::geometry) return geometry(node);
    if (function.kind == Function::Kind::reduction) return reduction(node);
    return with_operands(node, [&](auto arguments) { return call_function(function, arguments, node.span); });
}

Value Evaluator::reduction(const ExprNode& node) {
    const Expr& first = node.operands[0];
    if (node.operands.size() > 1) {
        std::array<Value, 2> pair{value_of(first), {}};
        for (const Expr& operand : std::span(node.operands).subspan(1)) {
            pair[1] = value_of(operand);
            pair[0] = call_function(*node.function, pair, node.span);
        }
        return pair[0];
    }
    if (selected_resource(first) == nullptr) return reduce_value(*node.function, value_of(first), node.span);
    const Picked picked = pick(first);
    check_reducible(*node.function, *picked.part.type, first->span);
    const Selection& selection = picked.selection;
    const auto array = picked.known ? frame_.read(selection.slot, selection.region, first->span)
                                    : frame_.read_some(selection.slot, first->span);
    return array && picked.known ? reduce_array(*node.function, *array, picked.part, node.span) : Value{};
}

Value Evaluator::composite(const ExprNode& node) {
    Composite parts;
    parts.items.reserve(node.operands.size());
    for (const Expr& operand : node.operands) {
        parts.items.push_back(value_of(operand));
        if (node.kind == ExprNode::Kind::mapping) parts.names.push_back(operand->name);
    }
    return make_list(std::move(parts), node.span);
}

Value Evaluator::subscript(const ExprNode& node) {
    Value value = value_of(node.operands[0]);
    for (const Expr& index : std::span(node.operands).subspan(1)) {
        if (is_unknown(value)) return {};
        const bool is_slice = index->kind == ExprNode::Kind::range;
        if (value.parts() == nullptr) {
            fail(error("wrong-type", node.span,
                       fmt::format("{} is a single value, so it takes no index", to_string(value)))
                     .help("only buffers, images, lists and vectors can be indexed"));
        }
        if (is_slice && index != node.operands.back()) {
            fail(error("wrong-type", index->span, "a list can be sliced only along its last index"));
        }
        const std::vector<Value>& items = value.parts()->items;
        const auto range = range_of(index, items.size(), *this, [] { return "this list"; });
        if (!range) return {};
        const auto taken = std::span(items).subspan(range->begin, range->size());
        value = is_slice ? Value::composite({nullptr, {taken.begin(), taken.end()}, {}}) : Value(taken[0]);
    }
    return value;
}

Value Evaluator::contents(const Expr& expr) {
    const Picked picked = pick(expr);
    const Selection& selection = picked.selection;
    if (!picked.known) {
        // The frame still learns that the resource is read.
        frame_.read_some(selection.slot, expr->span);
        return {};
    }
    check_listable(picked, *selected_resource(expr), expr->span);
    const auto array = frame_.read(selection.slot, selection.region, expr->span);
    uint64_t next = 0;
    return array ? nested_values(*array, picked.part, selection.region.shape, next) : Value{};
}

Span name_span(const ExprNode& node) {
    const size_t length = std::min<size_t>(node.name.size(), node.span.length);
    return node.span.part(node.kind == ExprNode::Kind::member ? node.span.length - length : 0, length);
}

Value evaluate(const Expr& expr, Frame& frame, std::span<const uint64_t> indices) {
    return Evaluator(frame, indices).value_of(expr);
}

Value evaluate_condition(const Expr& expr, Frame& frame) {
    return Evaluator(frame, {}, true).value_of(expr);
}

std::optional<bool> holds(const Expr& condition, Frame& frame, ExitStatus status) {
    const Value value = evaluate_condition(condition, frame);
    if (!value.known()) return std::nullopt;
    if (!is_nan(value)) return to_boolean(value, condition->span);
    fail(error("nan-condition", condition->span, "this condition is nan, which is neither true nor false")
             .help("if a nan is expected here, test for it with isnan()")
             .exits(status));
}

}  // namespace clpipe
