#include <algorithm>

#include "base/diagnostic.hpp"
#include "data/formula/block_program.hpp"
#include "expr/lists.hpp"

namespace clpipe {
namespace {

/// What a part of a formula gives: a number, or else a list, a vector or a struct of such parts.
struct Term {
    std::optional<Register> number;
    std::vector<Term> items;
    std::vector<std::string> names;
};

void require_compilable(bool condition) {
    if (!condition) throw Uncompilable();
}

Register number_of(const Term& term) {
    require_compilable(term.number.has_value());
    return *term.number;
}

std::vector<Member> compilable_parts(const Member& whole) {
    constexpr uint64_t most_items = 256;
    require_compilable(!whole.type->is_union && whole.type->count <= most_items);
    return parts_of(whole);
}

/// Applies `operation` to numbers, and item by item to anything larger.
template <typename Operation>
Term item_by_item(const std::vector<Term>& operands, const Operation& operation) {
    const auto form =
        std::find_if(operands.begin(), operands.end(), [](const Term& term) { return !term.number; });
    if (form == operands.end()) {
        std::vector<Register> numbers(operands.size());
        std::transform(operands.begin(), operands.end(), numbers.begin(), number_of);
        return {operation(numbers)};
    }
    Term result{{}, {}, form->names};
    for (size_t i = 0; i < form->items.size(); ++i) {
        std::vector<Term> items;
        for (const Term& term : operands) {
            require_compilable(term.number ||
                               (term.items.size() == form->items.size() && term.names == form->names));
            items.push_back(term.number ? term : term.items[i]);
        }
        result.items.push_back(item_by_item(items, operation));
    }
    return result;
}

class FormulaCompiler {
public:
    FormulaCompiler(const Shape& extents, Snapshot& frame)
        : extents_(extents), indices_(extents.size()), frame_(frame) {}

    BlockProgram compile(const Expr& body, const Type& type) {
        store(term_of(body), {type, 0, ""}, type->size);
        return std::move(emitter_.program);
    }

private:
    using Kind = ExprNode::Kind;
    using Numbers = std::span<const Register>;

    Term term_of(const Expr& expr) {
        const ExprNode& node = *expr;
        if (selected_resource(expr) != nullptr) return read(expr);
        switch (node.kind) {
            case Kind::constant: return constant(node.value);
            case Kind::index: return {index(node.slot)};
            case Kind::unary:
                return item_by_item(operands(node), [&](Numbers x) { return emitter_.unary(node.op, x[0]); });
            case Kind::binary: return binary(node);
            case Kind::call: return call(node);
            case Kind::cast: return cast(*node.type, operands(node));
            case Kind::member: return member(term_of(node.operands[0]), node.name);
            case Kind::entry: return term_of(node.operands[0]);
            case Kind::list:
            case Kind::mapping: return composite(node);
            default: throw Uncompilable();
        }
    }

    std::vector<Term> operands(const ExprNode& node) {
        std::vector<Term> terms;
        terms.reserve(node.operands.size());
        for (const Expr& operand : node.operands) terms.push_back(term_of(operand));
        return terms;
    }

    Term constant(const Value& value) {
        if (value.parts() == nullptr) return {emitter_.constant(value)};
        Term term{{}, {}, value.parts()->names};
        for (const Value& item : value.parts()->items) term.items.push_back(constant(item));
        require_compilable(!term.items.empty());
        return term;
    }

    Term composite(const ExprNode& node) {
        Term term{{}, operands(node), {}};
        for (const Expr& operand : node.operands) {
            if (node.kind == Kind::mapping) term.names.push_back(operand->name);
        }
        return term;
    }

    Register index(uint32_t axis) {
        if (!indices_[axis]) indices_[axis] = emitter_.index(extents_, axis);
        return *indices_[axis];
    }

    /// `expr` where it is evaluated only for the elements whose `test` is 1.
    Term branch(Register test, const Expr& expr) {
        const std::optional<Register> outer = emitter_.active;
        emitter_.active = outer ? emitter_.choose(*outer, test, *outer) : test;
        Term term = term_of(expr);
        emitter_.active = outer;
        return term;
    }

    Term choose(Register test, const Term& yes, const Term& no) {
        require_compilable(yes.number.has_value() == no.number.has_value());
        if (yes.number) return {emitter_.choose(test, *yes.number, *no.number)};
        require_compilable(yes.items.size() == no.items.size() && yes.names == no.names);
        Term chosen{{}, {}, yes.names};
        for (size_t i = 0; i < yes.items.size(); ++i)
            chosen.items.push_back(choose(test, yes.items[i], no.items[i]));
        return chosen;
    }

    Term binary(const ExprNode& node) {
        if (node.op == Operator::logical_and || node.op == Operator::logical_or) {
            const Term left = term_of(node.operands[0]);
            const Register goes_on = node.op == Operator::logical_and
                                         ? emitter_.truth(number_of(left))
                                         : emitter_.unary(Operator::logical_not, number_of(left));
            return choose(goes_on, branch(goes_on, node.operands[1]), left);
        }
        // Two vectors are equal as a whole, not item by item.
        const bool is_equality = node.op == Operator::equal || node.op == Operator::not_equal;
        const std::vector<Term> sides = operands(node);
        require_compilable(!is_equality || sides[0].number || sides[1].number);
        return item_by_item(sides, [&](Numbers x) { return emitter_.binary(node.op, x[0], x[1]); });
    }

    Term call(const ExprNode& node) {
        const Function& function = *node.function;
        if (function.kind == Function::Kind::choice) {
            const Register test = emitter_.truth(number_of(term_of(node.operands[0])));
            const Term yes = branch(test, node.operands[1]);
            return choose(test, yes, branch(emitter_.unary(Operator::logical_not, test), node.operands[2]));
        }
        const auto apply = [&](Numbers x) { return emitter_.call(function, x); };
        if (function.kind == Function::Kind::itemwise) return item_by_item(operands(node), apply);
        require_compilable(function.kind == Function::Kind::reduction && node.operands.size() > 1);
        Term extreme = term_of(node.operands[0]);
        for (const Expr& next : std::span(node.operands).subspan(1))
            extreme = item_by_item({extreme, term_of(next)}, apply);
        return extreme;
    }

    Term cast(const TypeInfo& type, const std::vector<Term>& arguments) {
        const auto convert = [&](Numbers x) { return emitter_.cast(type.scalar, x[0]); };
        if (type.kind == TypeInfo::Kind::scalar && arguments.size() == 1)
            return item_by_item(arguments, convert);
        Term lanes;
        for (const Term& argument : arguments) {
            item_by_item({argument},
                         [&](Numbers x) { return *lanes.items.emplace_back(Term{convert(x)}).number; });
        }
        if (lanes.items.size() == 1) lanes.items.assign(type.count, Term(lanes.items[0]));
        require_compilable(type.kind == TypeInfo::Kind::vector && lanes.items.size() == type.count);
        return lanes;
    }

    static Term member(const Term& whole, const std::string& name) {
        const std::optional<size_t> item = item_named(name, whole.names, whole.items.size());
        require_compilable(item.has_value());
        return whole.items[*item];
    }

    /// `expr` with zeros for the indices that pick its element, which go to `indices`.
    static Expr at_first_element(const Expr& expr, std::vector<Expr>& indices) {
        if (expr->kind == Kind::resource) return expr;
        ExprNode node = *expr;
        node.operands[0] = at_first_element(node.operands[0], indices);
        if (node.kind == Kind::subscript && indices.empty()) {
            indices.assign(node.operands.begin() + 1, node.operands.end());
            std::fill(node.operands.begin() + 1, node.operands.end(),
                      constant_expr(Value::integer(0), node.span));
        }
        return make_expr(std::move(node));
    }

    /// One element of a resource, or a fixed member of it.
    Term read(const Expr& expr) {
        std::vector<Expr> indices;
        const std::optional<Selection> first = select(at_first_element(expr, indices), frame_);
        require_compilable(first && first->region.shape.empty() &&
                           first->region.parent.size() == indices.size());
        const Window* window = frame_.window_of(expr);
        require_compilable(window != nullptr && !indices.empty());
        const Shape& axes = first->region.parent;
        std::vector<Register> positions;
        for (size_t axis = 0; axis < axes.size(); ++axis)
            positions.push_back(emitter_.checked_index(number_of(term_of(indices[axis])), axes[axis]));
        return gather(window->data, first->member.value_or(Member{window->data.layout.type}),
                      position_in(window->region, flattened(positions, axes)));
    }

    Register with_constant(Operator op, Register left, uint64_t right) {
        return emitter_.binary(op, left, emitter_.integer(static_cast<int64_t>(right)));
    }

    Register flattened(const std::vector<Register>& positions, const Shape& axes) {
        Register flat = positions[0];
        for (size_t axis = 1; axis < axes.size(); ++axis)
            flat = emitter_.binary(Operator::add, with_constant(Operator::multiply, flat, axes[axis]),
                                   positions[axis]);
        return flat;
    }

    /// As `Window::position_of`.
    Register position_in(const Region& box, Register flat) {
        if (box.is_whole()) return flat;
        std::vector<Register> positions(box.ranges.size());
        for (size_t axis = positions.size(); axis-- > 0;) {
            const Register index = axis == 0 ? flat : with_constant(Operator::modulo, flat, box.parent[axis]);
            positions[axis] = emitter_.checked_index(
                with_constant(Operator::subtract, index, box.ranges[axis].begin), box.shape[axis]);
            if (axis > 0) flat = with_constant(Operator::floor_divide, flat, box.parent[axis]);
        }
        return flattened(positions, box.shape);
    }

    Term gather(const HostArray& array, const Member& part, Register elements) {
        if (part.type->kind == TypeInfo::Kind::scalar) return {emitter_.gather(array, part, elements)};
        Term term;
        for (const Member& inner : compilable_parts(part))
            term.items.push_back(gather(array, inner, elements));
        for (const Field& field : part.type->fields) term.names.push_back(field.name);
        return term;
    }

    void store(const Term& term, const Member& into, uint64_t element_size) {
        if (into.type->kind == TypeInfo::Kind::scalar)
            return emitter_.store(number_of(term), into, element_size);
        const std::vector<Member> parts = compilable_parts(into);
        for (size_t i = 0; i < term.names.size(); ++i) {
            const std::optional<Member> field = member_of(into, term.names[i]);
            require_compilable(field.has_value());
            store(term.items[i], *field, element_size);
        }
        if (!term.names.empty()) return;
        require_compilable(term.number || term.items.size() == parts.size());
        for (size_t i = 0; i < parts.size(); ++i)
            store(term.number ? term : term.items[i], parts[i], element_size);
    }

    const Shape& extents_;
    std::vector<std::optional<Register>> indices_;
    Snapshot& frame_;
    Emitter emitter_;
};

}  // namespace

std::optional<BlockProgram> compile_formula(const Expr& body, const Shape& extents, const Type& type,
                                            Snapshot& frame) {
    try {
        return FormulaCompiler(extents, frame).compile(body, type);
    } catch (const Uncompilable&) {
        return std::nullopt;
    } catch (const Failure&) {
        // `evaluate` fails in the same way, but only for an element that comes this way.
        return std::nullopt;
    }
}

}  // namespace clpipe
