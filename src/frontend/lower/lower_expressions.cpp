#include <algorithm>
#include <array>

#include "frontend/lower/lowering.hpp"

namespace clpipe::reflection {
namespace {

struct OperatorMeaning {
    std::string_view text;
    Opcode op;
    bool swapped = false;
};

constexpr std::array<OperatorMeaning, 16> operator_meanings{{
    {"+", Opcode::add},
    {"-", Opcode::subtract},
    {"*", Opcode::multiply},
    {"/", Opcode::divide},
    {"%", Opcode::remainder},
    {"<<", Opcode::shift_left},
    {">>", Opcode::shift_right},
    {"&", Opcode::bit_and},
    {"|", Opcode::bit_or},
    {"^", Opcode::bit_xor},
    {"<", Opcode::less},
    {"<=", Opcode::less_equal},
    {">", Opcode::less, true},
    {">=", Opcode::less_equal, true},
    {"==", Opcode::equal},
    {"!=", Opcode::not_equal},
}};

const OperatorMeaning* meaning_of(std::string_view text) {
    const auto* const found = std::ranges::find(operator_meanings, text, &OperatorMeaning::text);
    return found == operator_meanings.end() ? nullptr : found;
}

/// `op` may be that of an assignment, such as `+=`.
FloatRole role_of_operator(std::string_view op, const ClangType& operand) {
    const size_t index = std::string_view("+-*/").find(op.front());
    if (index == std::string_view::npos || !holds_floats(operand)) return FloatRole::none;
    return std::array{FloatRole::sum, FloatRole::sum, FloatRole::product, FloatRole::inexact}[index];
}

/// The type that arithmetic on `type` is done in. The lanes of a vector are not promoted.
std::optional<IntegerType> promoted_type(const ClangType& type) {
    const auto integer = integer_type_of(type);
    return integer && integer->bits < 32 && !type.is_vector() ? IntegerType() : integer;
}

bool is_converted_bool(const Syntax& node) {
    if (node.type.kind() == CXType_Bool) return true;
    return node.kind() == CXCursor_UnexposedExpr && node.parts.size() == 1 &&
           is_converted_bool(node.parts[0]);
}

std::vector<Register> joined(std::vector<Register> a, const std::vector<Register>& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

}  // namespace

Lowering::Registers Lowering::value(const Syntax& node) {
    switch (node.kind()) {
        case CXCursor_ParenExpr:
        case CXCursor_CompoundLiteralExpr: return value(node.parts[0]);
        case CXCursor_DeclRefExpr:
        case CXCursor_ArraySubscriptExpr:
        case CXCursor_MemberRefExpr: return load(place(node), node);
        case CXCursor_UnexposedExpr:
        case CXCursor_CStyleCastExpr:
            if (node.is_swizzle) return load(place(node), node);
            if (node.parts.empty()) break;
            // True becomes -1 in `(int2)b` but 1 in `(int2)(b)`, and libclang shows both alike.
            if (node.type.is_vector() && is_converted_bool(node.parts.back()))
                return unknown_value(node.type, value(node.parts.back()));
            return converted(value(node.parts.back()), node.parts.back().type, node.type);
        case CXCursor_InitListExpr: return list_value(node);
        case CXCursor_UnaryOperator: return unary(node);
        case CXCursor_BinaryOperator: return binary(node);
        case CXCursor_CompoundAssignOperator: return compound_assignment(node);
        case CXCursor_ConditionalOperator: return choice(node);
        case CXCursor_CallExpr: return call_value(node);
        case CXCursor_FloatingLiteral: {
            const std::string text = node.cursor.token();
            const bool is_zero = !text.empty() && text.find_first_not_of("0.fFhH") == std::string::npos;
            return {builder_.floating(is_zero ? FloatRole::zero : FloatRole::literal, {}, {})};
        }
        default: break;
    }
    const auto number = integer_type_of(node.type) ? node.cursor.constant() : std::nullopt;
    return number ? Registers{builder_.constant(*number)} : unknown_value(node.type, {});
}

Lowering::Registers Lowering::unknown_value(const ClangType& type, const Registers& sources, Opcode how) {
    return Registers(register_count(type), builder_.unknown(sources, how));
}

Lowering::Registers Lowering::rounded_value(const Syntax& node, const Registers& sources, FloatRole role) {
    if (role == FloatRole::none) return unknown_value(node.type, sources);
    return Registers(register_count(node.type), builder_.floating(role, sources, span_of(node)));
}

Lowering::Registers Lowering::fresh_registers(size_t count) {
    Registers registers(count);
    for (Register& each : registers) each = builder_.fresh();
    return registers;
}

Lowering::Registers Lowering::converted(const Registers& from, const ClangType& from_type,
                                        const ClangType& to_type) {
    const auto source = integer_type_of(from_type);
    const auto target = integer_type_of(to_type);
    if (to_type.kind() == CXType_Bool && (source || from_type.is_address())) return {truth(from.front())};
    if (source && target && !from_type.is_vector() == !to_type.is_vector() &&
        from.size() == register_count(to_type)) {
        const bool same = source->bits == target->bits && source->is_signed == target->is_signed;
        const bool doubtful = to_type.is_vector() && !frame_->syntax->lanes_known;
        if (!doubtful) return same ? from : lanewise(Opcode::convert, *target, from, {no_register});
    }
    // A scalar becomes a vector by repetition, unless `as_type` reads its bits as narrower lanes.
    if (source && target && !from_type.is_vector() && source->bits == target->bits) {
        return Registers(to_type.count(), builder_.compute(Opcode::convert, *target, from.front()));
    }
    if (to_type.is_address()) {
        if (from_type.is_address() || ir_.registers[from.front()].known) return from;
    } else if (!target && (from_type.kind() == to_type.kind() || to_type.is_handle()) &&
               from.size() == register_count(to_type)) {
        return from;
    }
    if (to_type.kind() != CXType_Void) let_escape(from, from_type);
    return unknown_value(to_type, from, Opcode::either);
}

Lowering::Registers Lowering::list_value(const Syntax& node) {
    const bool is_record = node.type.kind() == CXType_Record;
    const std::vector<Cursor> fields = is_record ? node.type.fields() : std::vector<Cursor>();
    bool in_order =
        !node.type.is_array() && !node.type.is_union() && (!is_record || fields.size() == node.parts.size());
    std::vector<std::pair<Registers, ClangType>> items;
    Registers all;
    for (const Syntax& part : node.parts) {
        const Syntax& item =
            part.op == "=" && part.kind() == CXCursor_UnexposedExpr ? part.parts.back() : part;
        const ClangType slot = is_record && in_order                             ? fields[items.size()].type()
                               : node.type.is_vector() && !item.type.is_vector() ? node.type.inner()
                                                                                 : item.type;
        in_order &= &item == &part && !slot.is_array() && register_count(slot) == register_count(item.type);
        items.emplace_back(value(item), item.type);
        // libclang shows the list as written, so without the conversions of its items.
        if (in_order) all = joined(std::move(all), converted(items.back().first, item.type, slot));
    }
    if (in_order && all.size() == register_count(node.type)) return all;
    for (const auto& item : items) let_escape(item.first, item.second);
    return unknown_value(node.type, all, in_order ? Opcode::either : Opcode::opaque);
}

Lowering::Registers Lowering::unary(const Syntax& node) {
    const Syntax& operand = node.parts[0];
    if (node.op == "*") return load(place(node), node);
    if (node.op == "++" || node.op == "--") return increment(node);
    if (node.op == "&") {
        const Place target = place(operand);
        let_escape(target.registers, operand.type);
        return {target.in_memory() ? target.address : builder_.opaque()};
    }
    Registers of = value(operand);
    const auto type = integer_type_of(operand.type);
    if (node.op == "+") return of;
    if (node.op == "!" && !node.type.is_vector())
        return {builder_.compute(Opcode::equal, {}, of.front(), builder_.constant(0))};
    if (node.op == "-" && type) return lanewise(Opcode::subtract, *type, {builder_.constant(0)}, of);
    if (node.op != "~" || !type) return unknown_value(node.type, of, Opcode::either);
    return lanewise(Opcode::convert, *type, lanewise(Opcode::bit_xor, *type, of, {builder_.constant(-1)}),
                    {no_register});
}

Lowering::Registers Lowering::increment(const Syntax& node) {
    const Syntax& operand = node.parts[0];
    const Place target = place(operand);
    const FloatRole role = role_of_operator(node.op, operand.type);
    if (target.in_memory()) return update(target, {builder_.constant(1)}, operand, role);
    const auto type = integer_type_of(operand.type);
    Registers before = target.registers;
    if (node.postfix) before = lanewise(Opcode::copy, {}, before, {no_register});
    Registers after;
    if (operand.is_address()) {
        after = {advance(before.front(), builder_.constant(node.op == "++" ? 1 : -1),
                         pointee_bytes(operand.type))};
    } else if (type && operand.type.kind() != CXType_Bool) {
        after = lanewise(node.op == "++" ? Opcode::add : Opcode::subtract, *promoted_type(operand.type),
                         before, {builder_.constant(1)});
        if (type->bits < 32) after = lanewise(Opcode::convert, *type, after, {no_register});
    } else {
        after = rounded_value(node, {before.front(), builder_.constant(1)}, role);
    }
    assign(target.registers, after);
    return node.postfix ? before : after;
}

Lowering::Registers Lowering::binary(const Syntax& node) {
    if (node.op == "=") {
        Registers assigned = value(node.parts[1]);
        const Place target = place(node.parts[0]);
        store(target, assigned, node.parts[0]);
        return target.in_memory() ? assigned : target.registers;
    }
    if ((node.op == "&&" || node.op == "||") && !node.type.is_vector()) return short_circuit(node);
    const Registers left = value(node.parts[0]);
    Registers right = value(node.parts[1]);
    return node.op == "," ? right : arithmetic(node.op, left, right, node);
}

Lowering::Registers Lowering::compound_assignment(const Syntax& node) {
    const Syntax& left = node.parts[0];
    const Registers right = value(node.parts[1]);
    const Place target = place(left);
    const std::string_view op = std::string_view(node.op).substr(0, node.op.size() - 1);
    // Clang has converted the right side to the type of the computation, except for a shift.
    const ClangType& working = op == "<<" || op == ">>" ? left.type : node.parts[1].type;
    const auto type = promoted_type(working);
    const auto result_type = integer_type_of(left.type);
    const OperatorMeaning* meaning = type && result_type ? meaning_of(op) : nullptr;
    const FloatRole role = role_of_operator(op, working);
    if (target.in_memory()) {
        const bool divides = meaning != nullptr && is_division(meaning->op);
        return update(target, divides ? operate(meaning->op, *type, {builder_.opaque()}, right, node) : right,
                      left, role);
    }
    Registers result;
    if (left.is_address()) {
        result = arithmetic(op, target.registers, right, node);
    } else if (meaning != nullptr && left.type.kind() != CXType_Bool) {
        const Registers before = converted(
            target.registers, left.type, working.is_vector() == left.type.is_vector() ? working : left.type);
        result = lanewise(Opcode::convert, *result_type, operate(meaning->op, *type, before, right, node),
                          {no_register});
    } else {
        result = rounded_value(node, {builder_.merged(target.registers), builder_.merged(right)}, role);
    }
    store(target, result, left);
    return result;
}

Lowering::Registers Lowering::short_circuit(const Syntax& node) {
    const Register result = builder_.fresh();
    const Register left = truth(value(node.parts[0]).front());
    const IrBuilder::Part go_on = [&] { builder_.copy(result, truth(value(node.parts[1]).front())); };
    const IrBuilder::Part stop = [&] { builder_.copy(result, builder_.constant(node.op == "&&" ? 0 : 1)); };
    builder_.branch(left, span_of(node.parts[0]), node.op == "&&" ? go_on : stop,
                    node.op == "&&" ? stop : go_on);
    return {result};
}

Lowering::Registers Lowering::choice(const Syntax& node) {
    const Registers condition = value(node.parts[0]);
    if (node.parts[0].type.is_vector()) {
        const Registers if_true = value(node.parts[1]);
        return unknown_value(node.type, joined(joined(condition, if_true), value(node.parts[2])),
                             Opcode::either);
    }
    Registers result = fresh_registers(register_count(node.type));
    builder_.branch(
        condition.front(), span_of(node.parts[0]), [&] { assign(result, value(node.parts[1])); },
        [&] { assign(result, value(node.parts[2])); });
    return result;
}

Lowering::Registers Lowering::arithmetic(std::string_view op, const Registers& a, const Registers& b,
                                         const Syntax& node) {
    const Syntax& left = node.parts[0];
    const Syntax& right = node.parts[1];
    const OperatorMeaning* meaning = meaning_of(op);
    if (left.is_address() != right.is_address() && (op == "+" || op == "-")) {
        if (right.is_address()) return {advance(b.front(), a.front(), pointee_bytes(right.type))};
        const Register count =
            op == "+" ? b.front()
                      : builder_.compute(Opcode::subtract, {64, true}, builder_.constant(0), b.front());
        return {advance(a.front(), count, pointee_bytes(left.type))};
    }
    const bool compares = meaning != nullptr && is_comparison(meaning->op);
    const auto type = left.is_address() && compares ? offset_type_ : integer_type_of(left.type);
    if (meaning == nullptr || !type)
        return rounded_value(node, {builder_.merged(a), builder_.merged(b)}, role_of_operator(op, left.type));
    Registers result =
        meaning->swapped ? lanewise(meaning->op, *type, b, a) : operate(meaning->op, *type, a, b, node);
    // In a vector, true is -1.
    if (compares && node.type.is_vector())
        return lanewise(Opcode::subtract, {}, {builder_.constant(0)}, result);
    return result;
}

/// An operand with one register goes with each lane of the other.
Lowering::Registers Lowering::lanewise(Opcode op, IntegerType type, const Registers& a, const Registers& b) {
    Registers result(std::max(a.size(), b.size()));
    for (size_t i = 0; i < result.size(); ++i)
        result[i] = builder_.compute(op, type, a[i % a.size()], b[i % b.size()]);
    return result;
}

Lowering::Registers Lowering::operate(Opcode op, IntegerType type, const Registers& a, const Registers& b,
                                      const Syntax& node) {
    if (!is_division(op)) return lanewise(op, type, a, b);
    const Span span = span_of(node.parts[1]);
    const Name divisor{span ? span.file->text().substr(span.offset, span.length) : "", span};
    Registers result(std::max(a.size(), b.size()));
    for (size_t i = 0; i < result.size(); ++i)
        result[i] = builder_.compute_at(divisor, op, type, a[i % a.size()], b[i % b.size()]);
    return result;
}

Register Lowering::truth(Register of) {
    return builder_.compute(Opcode::not_equal, {}, of, builder_.constant(0));
}

}  // namespace clpipe::reflection
