#include "expr/evaluate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/diagnostic.hpp"
#include "expr/arrays.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"
#include "expr/lists.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

Value member_value(const Value& whole, const ExprNode& node) {
    if (is_unknown(whole)) return {};
    if (const Packed* list = whole.packed()) {
        // As on a resource, it is that member of every element.
        const HostArray& array = list->array;
        if (const auto member = member_of({array.layout.type}, node.name))
            return array.storage ? Value::array(extract(array, *member), node.span) : Value{};
    }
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

[[noreturn]] void fail_as_several_answers(const Span& span) {
    fail(error("wrong-type", span, "a condition needs one value, but this is a list")
             .help("combine its items with all(...) or any(...)"));
}

bool is_packed(const Value& value) {
    return value.packed() != nullptr;
}

}  // namespace

bool condition_holds(const Value& value, const Span& span) {
    if (is_packed(value) || value.parts() != nullptr) fail_as_several_answers(span);
    return to_boolean(value, span);
}

Value apply_to_items(const ExprNode& node, std::span<const Value> operands) {
    using Kind = ExprNode::Kind;
    if (node.kind == Kind::unary) return apply_unary(node.op, operands[0], node.span);
    if (node.kind == Kind::binary) return apply_binary(node.op, operands[0], operands[1], node.span);
    if (node.kind == Kind::cast)
        return node.keeps_bits ? same_bits(node.type, operands[0], node.span)
                               : cast_value(node.type, operands, node.span);
    if (node.function->kind != Function::Kind::reduction)
        return call_function(*node.function, operands, node.span);
    Value extreme = operands[0];
    for (const Value& next : operands.subspan(1))
        extreme = call_function(*node.function, std::array{extreme, next}, node.span);
    return extreme;
}

Value Evaluator::value_of(const Expr& expr) {
    using Kind = ExprNode::Kind;
    const ExprNode& node = *expr;
    switch (node.kind) {
        case Kind::constant: return node.value;
        case Kind::variable: return frame_.variable(node);
        case Kind::index: return node.slot < indices_.size() ? Value::integer(indices_[node.slot]) : Value{};
        case Kind::unary: {
            if (tests_truth(node)) return truth_test(node);
            const Value operand = value_of(node.operands[0]);
            return operation(node, {&operand, 1});
        }
        case Kind::binary: {
            if (node.op == Operator::logical_and || node.op == Operator::logical_or) return truth_test(node);
            if (is_equality(node) && std::ranges::all_of(node.operands, spreads))
                return computed(itemwise(expr));
            return operation(node, std::array{value_of(node.operands[0]), value_of(node.operands[1])});
        }
        case Kind::call: return tests_truth(node) ? truth_test(node) : call(node);
        case Kind::cast: return with_operands(node, [&](auto operands) { return operation(node, operands); });
        case Kind::resource: return contents(expr);
        case Kind::member:
            return selected_resource(expr) != nullptr ? contents(expr)
                                                      : member_value(value_of(node.operands[0]), node);
        case Kind::subscript: return strided_resource(expr) != nullptr ? contents(expr) : subscript(node);
        case Kind::list:
        case Kind::mapping: return composite(node);
        case Kind::entry: return value_of(node.operands[0]);
        case Kind::name:
        case Kind::loop:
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

Value Evaluator::operation(const ExprNode& node, std::span<const Value> operands) {
    if (std::ranges::none_of(operands, is_packed) || !goes_item_by_item(node))
        return apply_to_items(node, operands);
    std::vector<Itemwise> arrays;
    for (const Value& operand : operands) arrays.push_back(itemwise_of(operand, node.span));
    return computed(combined(node, arrays));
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
    if (!is_lazy(node)) return operation(node, {&test, 1});
    const bool truth = condition_holds(test, node.operands[0]->span);
    if (node.kind == ExprNode::Kind::call) return value_of(node.operands[truth ? 1 : 2]);
    return truth == is_or ? test : value_of(node.operands[1]);
}

Value Evaluator::call(const ExprNode& node) {
    const Function& function = *node.function;
    if (function.kind == Function::Kind::geometry) return geometry(node);
    if (function.kind == Function::Kind::reduction && node.operands.size() == 1) return reduction(node);
    if (function.kind != Function::Kind::array)
        return with_operands(node, [&](auto operands) { return operation(node, operands); });
    std::vector<Value> arrays;
    for (const Expr& operand : node.operands) arrays.push_back(computed(itemwise(operand)));
    return function.apply(arrays, node.span);
}

Value Evaluator::reduction(const ExprNode& node) {
    const Function& function = *node.function;
    const Expr& operand = node.operands[0];
    if (operand->kind == ExprNode::Kind::loop) return reduce_loop(node);
    if (selected_resource(operand) == nullptr) return reduced(function, itemwise(operand), node.span);
    const Picked picked = pick(operand);
    check_reducible(function.name, *picked.part.type, operand->span);
    const Selection& selection = picked.selection;
    if (!picked.known) {
        frame_.read_some(selection.slot, operand->span);
        return {};
    }
    if (const auto summary = frame_.summarize(selection, function.reduction, operand->span))
        return summary->result(function, node.span);
    const auto array = frame_.read(selection.slot, selection.region, operand->span);
    return array ? reduce_array(function, *array, picked.part, node.span) : Value{};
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
        if (!is_packed(value) && value.parts() == nullptr) {
            fail(error("wrong-type", node.span,
                       fmt::format("{} is a single value, so it takes no index", to_string(value)))
                     .help("only buffers, images, lists and vectors can be indexed"));
        }
        if (is_slice && index != node.operands.back()) {
            fail(error("wrong-type", index->span, "a list can be sliced only along its last index"));
        }
        if (const Packed* list = value.packed()) {
            value = subscripted(*list, index, *this);
            continue;
        }
        const std::vector<Value>& items = value.parts()->items;
        const auto taken = positions_of(index, items.size(), *this, [] { return "this list"; });
        if (!taken) return {};
        value = nested_list(is_slice ? Shape{taken->count} : Shape{},
                            [&](uint64_t i) { return items[static_cast<size_t>(taken->at(i))]; });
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
    const Shape& shape = selection.region.shape;
    const Member& part = picked.part;
    if (!picked.strides.empty()) return packed_contents(picked, expr->span);
    const uint64_t lanes = leaf_count(*part.type);
    if (part.type->is_numeric() && saturating_multiply(selection.region.count(), lanes) > max_list_values) {
        // What a frame gives may be the device's own memory, and a variable outlives the step.
        return copied(*packed_contents(picked, expr->span).packed());
    }
    check_list_length(shape, lanes, expr->span);
    const auto array = frame_.read(selection.slot, selection.region, expr->span);
    if (!array) return {};
    if (shape.empty()) return load(part.type, array->data() + part.offset);
    return nested_list(shape,
                       [&](uint64_t flat) { return load(part.type, array->element(flat) + part.offset); });
}

Expr Evaluator::hoist(const Expr& expr, uint64_t varying) {
    if (!expr || expr->kind == ExprNode::Kind::constant) return expr;
    if (has_value(*expr) && selected_resource(expr) == nullptr && (expr->free_indices & varying) == 0) {
        try {
            return constant_expr(value_of(expr), expr->span);
        } catch (const Failure&) {
            return expr;
        }
    }
    ExprNode node = *expr;
    if (node.kind == ExprNode::Kind::loop) varying |= index_bit(node.slot);
    for (Expr& operand : node.operands) operand = hoist(operand, varying);
    return make_expr(std::move(node));
}

Span name_span(const ExprNode& node) {
    const size_t length = std::min<size_t>(node.name.size(), node.span.length);
    return node.span.part(node.kind == ExprNode::Kind::member ? node.span.length - length : 0, length);
}

Value evaluate(const Expr& expr, Frame& frame, std::span<const uint64_t> indices) {
    return Evaluator(frame, indices).value_of(expr);
}

Value evaluate_condition(const Expr& expr, Frame& frame) {
    Value value = Evaluator(frame, {}, true).value_of(expr);
    // A dry run knows this much without the data.
    if (is_packed(value)) fail_as_several_answers(expr->span);
    return value;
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
