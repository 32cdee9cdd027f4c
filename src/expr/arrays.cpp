#include "expr/arrays.hpp"

#include <algorithm>

#include "base/diagnostic.hpp"
#include "expr/formula/formula.hpp"
#include "expr/lists.hpp"

namespace clpipe {
namespace {

Value element_at(const Itemwise& array, uint64_t flat) {
    ConstantFrame frame(nullptr);
    return evaluate(array.element, frame, {&flat, 1});
}

Value as_list(const Itemwise& array) {
    if (!array.is_pending()) return array.value;
    check_list_length(array.shape, array.lanes, array.element->span);
    return nested_list(array.shape, [&](uint64_t flat) { return element_at(array, flat); });
}

/// Nothing unless it is a list.
std::optional<uint64_t> outer_length(const Itemwise& operand) {
    if (operand.element) return operand.shape[0];
    const Composite* parts = operand.value.parts();
    return parts != nullptr ? std::optional(parts->items.size()) : std::nullopt;
}

HostArray elements_as(const Itemwise& array, Scalar scalar) {
    HostArray result = HostArray::allocate({numeric_type(scalar, array.lanes), array.shape});
    ConstantFrame frame(nullptr);
    Formula(array.element, {result.layout.count()}, result.layout.type, frame).produce_all(result);
    return result;
}

void copy_strides(const std::byte* from, std::span<const uint64_t> shape,
                  std::span<const Progression> strides, size_t size, std::byte*& to) {
    const Progression& axis = strides[0];
    const size_t row = element_count(Shape(shape.begin() + 1, shape.end())) * size;
    if (strides.size() == 1 && axis.step > 0 && axis.count > 1) {
        copy_strided(from + axis.first * row, static_cast<size_t>(axis.step) * row, to, row, row, axis.count);
        to += axis.count * row;
        return;
    }
    for (uint64_t i = 0; i < axis.count; ++i) {
        if (strides.size() > 1) {
            copy_strides(from + axis.at(i) * row, shape.subspan(1), strides.subspan(1), size, to);
        } else {
            to = std::copy_n(from + axis.at(i) * row, row, to);
        }
    }
}

/// What `strides` take along the first axes of `array`.
HostArray strided(const HostArray& array, std::span<const Progression> strides) {
    ArrayLayout layout = array.layout;
    for (size_t axis = 0; axis < strides.size(); ++axis) layout.shape[axis] = strides[axis].count;
    if (!array.storage) return {layout, nullptr};
    HostArray part = HostArray::allocate(layout);
    std::byte* to = part.data();
    copy_strides(array.data(), array.layout.shape, strides, layout.type->size, to);
    return part;
}

}  // namespace

bool is_equality(const ExprNode& node) {
    return node.kind == ExprNode::Kind::binary &&
           (node.op == Operator::equal || node.op == Operator::not_equal);
}

bool spreads(const Expr& expr) {
    using Kind = ExprNode::Kind;
    if (expr->kind == Kind::resource) return true;
    if (expr->kind == Kind::subscript)
        return std::ranges::count(expr->operands, Kind::range, &ExprNode::kind) > 0;
    return (expr->kind == Kind::member || goes_item_by_item(*expr)) &&
           std::ranges::any_of(expr->operands, spreads);
}

bool goes_item_by_item(const ExprNode& node) {
    using Kind = ExprNode::Kind;
    if (node.kind == Kind::unary || node.kind == Kind::binary) return !is_lazy(node);
    if (node.kind == Kind::cast)
        return node.type->kind == TypeInfo::Kind::scalar && node.operands.size() == 1;
    return node.kind == Kind::call &&
           (node.function->kind == Function::Kind::itemwise ||
            (node.function->kind == Function::Kind::reduction && node.operands.size() > 1));
}

Itemwise itemwise_of(const Value& value, const Span& span) {
    const Packed* list = value.packed();
    if (list == nullptr || !list->array.layout.type->is_numeric()) return {value};
    const ArrayLayout& layout = list->array.layout;
    const Value flat =
        Value::array({{layout.type, {layout.count()}}, list->array.storage}, span, list->holds_truths);
    const Expr index = make_expr({.kind = ExprNode::Kind::index, .span = span});
    return {value, make_expr(ExprNode::Kind::subscript, span, {constant_expr(flat, span), index}),
            layout.shape, layout.type->count, value.known()};
}

Itemwise combined(const ExprNode& node, std::span<const Itemwise> operands) {
    const auto as_lists = [&] {
        std::vector<Value> lists;
        for (const Itemwise& operand : operands) lists.push_back(as_list(operand));
        return itemwise_of(apply_to_items(node, lists), node.span);
    };
    const auto first =
        std::ranges::find_if(operands, [](const Itemwise& each) { return each.element != nullptr; });
    if (first == operands.end()) return as_lists();
    const bool is_whole_test = is_equality(node) && outer_length(operands[0]) && outer_length(operands[1]);
    Itemwise result{.shape = first->shape};
    ExprNode element = node;
    bool are_alike = true;
    for (size_t i = 0; i < operands.size(); ++i) {
        const Itemwise& operand = operands[i];
        if (!operand.element && is_unknown(operand.value)) return {};
        const std::optional<uint64_t> length = outer_length(operand);
        if (length && *length != first->shape[0]) {
            if (!is_whole_test) fail_with_lengths(first->shape[0], *length, node.span);
            return {first->has_data ? Value::boolean(node.op == Operator::not_equal) : Value{}};
        }
        are_alike = are_alike && (!length || operand.shape == first->shape) &&
                    (!is_whole_test || operand.lanes == first->lanes);
        element.operands[i] =
            operand.element ? operand.element : constant_expr(operand.value, node.operands[i]->span);
        result.lanes = std::max(result.lanes, operand.lanes);
        result.has_data = result.has_data && operand.has_data;
    }
    constexpr uint64_t least_compiled = 64;
    if (!result.has_data && (!are_alike || is_whole_test)) return {};
    if (result.has_data && (!are_alike || element_count(result.shape) < least_compiled)) return as_lists();
    if (is_whole_test) {
        element.kind = ExprNode::Kind::call;
        element.function = find_function(node.op == Operator::equal ? "eq" : "ne");
    }
    result.element = make_expr(std::move(element));
    if (!is_whole_test) return result;
    return {reduced(*find_function(node.op == Operator::equal ? "all" : "any"), result, node.span)};
}

Value computed(const Itemwise& array) {
    if (!array.is_pending()) return array.value;
    const Span& span = array.element->span;
    if (!array.has_data)
        return Value::array({{numeric_type(Scalar::f64, array.lanes), array.shape}, nullptr}, span);
    Value sample = element_at(array, 0);
    while (sample.parts() != nullptr) sample = Value(sample.parts()->items[0]);
    if (array.element->kind == ExprNode::Kind::cast)
        return Value::array(elements_as(array, sample.scalar.value()), span);
    // The functions that pick one of their operands may give numbers of several kinds, as max(a, 0) does.
    const bool picks =
        array.element->name == "min" || array.element->name == "max" || array.element->name == "clamp";
    if (std::holds_alternative<bool>(sample.data) && !picks)
        return Value::array(elements_as(array, Scalar::u8), span, true);
    for (const Scalar scalar : {Scalar::i64, Scalar::u64}) {
        Value whole;
        if (exact_integer(sample) &&
            Diagnostics().attempt([&] { whole = Value::array(elements_as(array, scalar), span); }))
            return whole;
    }
    return Value::array(elements_as(array, Scalar::f64), span);
}

Value reduced(const Function& function, const Itemwise& array, const Span& span) {
    using Kind = ExprNode::Kind;
    if (!array.is_pending()) return reduce_value(function, array.value, span);
    if (!array.has_data) return {};
    const auto integer = [&](uint64_t number) { return constant_expr(Value::integer(number), span); };
    const Expr range =
        make_expr(Kind::range, span, {integer(0), integer(element_count(array.shape)), integer(1)});
    const auto over_elements = [&](const Function& reduction) {
        return evaluate_constant(
            make_expr({.kind = Kind::call,
                       .span = span,
                       .function = &reduction,
                       .operands = {make_expr(Kind::loop, span, {range, nullptr, array.element})}}));
    };
    const bool picks = function.reduction == Reduction::min || function.reduction == Reduction::max;
    if (!picks || array.lanes > 1) return over_elements(function);
    // A block forgets whether its numbers were floats or truth values, which shows when they are printed.
    const Value position =
        over_elements(*find_function(seeks_least(function.reduction) ? "argmin" : "argmax"));
    return element_at(array, static_cast<uint64_t>(to_integer(position, span)));
}

Value subscripted(const Packed& list, const Expr& index, Evaluator& evaluator) {
    const HostArray& array = list.array;
    const Shape& shape = array.layout.shape;
    const auto taken = positions_of(index, shape[0], evaluator, [] { return "this list"; });
    if (!taken) return {};
    const auto first = static_cast<uint64_t>(taken->first);
    const bool is_range = index->kind == ExprNode::Kind::range;
    if (!is_range && shape.size() == 1) return list.element(first);
    if (taken->step != 1 || (is_range && !array.storage))
        return Value::array(strided(array, {&*taken, 1}), index->span, list.holds_truths);
    ArrayLayout layout{array.layout.type, {shape.begin() + 1, shape.end()}};
    const uint64_t skipped = first * layout.count();
    if (is_range) layout.shape.insert(layout.shape.begin(), taken->count);
    return Value::array({layout, {array.storage, array.storage ? array.element(skipped) : nullptr}},
                        index->span, list.holds_truths);
}

Value copied(const Packed& list) {
    const Progression all{0, 1, list.array.layout.shape[0]};
    return Value::array(strided(list.array, {&all, 1}), list.span);
}

Value Evaluator::packed_contents(const Picked& picked, const Span& span) {
    const Selection& selection = picked.selection;
    // What lies between the steps may never have been written.
    const auto read = picked.strides.empty() ? frame_.read(selection.slot, selection.region, span)
                                             : frame_.read_window(selection.slot, selection.region, span);
    HostArray array{{picked.part.type, selection.region.shape}, read ? read->storage : nullptr};
    if (read && picked.part.type->size != read->layout.type->size)
        array.storage = extract(*read, picked.part).storage;
    return Value::array(picked.strides.empty() ? array : strided(array, picked.strides), span);
}

Itemwise Evaluator::itemwise(const Expr& expr) {
    if (selected_resource(expr) != nullptr && spreads(expr)) {
        const Picked picked = pick(expr);
        if (picked.known && picked.part.type->is_numeric() && !picked.selection.region.shape.empty())
            return itemwise_of(packed_contents(picked, expr->span), expr->span);
    }
    // In a condition, `not` of one number has a rule of its own for NaN.
    if (!goes_item_by_item(*expr) || (tests_truth(*expr) && !spreads(expr)))
        return itemwise_of(value_of(expr), expr->span);
    std::vector<Itemwise> operands;
    operands.reserve(expr->operands.size());
    for (const Expr& operand : expr->operands) operands.push_back(itemwise(operand));
    return combined(*expr, operands);
}

}  // namespace clpipe
