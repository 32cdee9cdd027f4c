#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "base/diagnostic.hpp"
#include "expr/arrays.hpp"
#include "expr/formula/block_program.hpp"
#include "expr/lists.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// What a part of a formula gives: a number, or else a list, a vector or a struct of such parts.
struct Term {
    std::optional<Register> number;
    std::vector<Term> items;
    std::vector<std::string> names;
};

/// A list whose length may differ between elements, such as `a[i, :] * 2`. Without a `count` it is no such
/// list.
struct Row {
    std::optional<Register> count;
    std::optional<uint64_t> known_count;
    std::function<Term(Register position)> at;
};

void require_compilable(bool condition) {
    if (!condition) throw Uncompilable();
}

Register number_of(const Term& term) {
    require_compilable(term.number.has_value());
    return *term.number;
}

void add_numbers(const Term& term, std::vector<Register>& numbers) {
    if (term.number) numbers.push_back(*term.number);
    for (const Term& item : term.items) add_numbers(item, numbers);
}

std::vector<Register> numbers_in(const Term& term) {
    std::vector<Register> numbers;
    add_numbers(term, numbers);
    require_compilable(!numbers.empty());
    return numbers;
}

bool is_range_node(const Expr& expr) {
    return expr->kind == ExprNode::Kind::range;
}

/// A constant list as an array, for an index to pick from. Its numbers must be all integers or all doubles.
HostArray table_of(const Value& list) {
    if (const Packed* packed = list.packed()) {
        require_compilable(list.known());
        return packed->array;
    }
    Shape shape;
    const Value* first = &list;
    for (; first->parts() != nullptr; first = first->parts()->items.data()) {
        require_compilable(!first->parts()->items.empty() && first->parts()->names.empty());
        shape.push_back(first->parts()->items.size());
    }
    bool is_whole = true;
    for_each_leaf(list, [&](const Value& number) { is_whole = is_whole && exact_integer(number); });
    HostArray table = HostArray::allocate({numeric_type(is_whole ? Scalar::i64 : Scalar::f64), shape});
    uint64_t next = 0;
    const std::function<void(const Value&, size_t)> add = [&](const Value& part, size_t axis) {
        if (axis == shape.size()) {
            require_compilable(part.is_number() &&
                               (is_whole || suits_double(exact_integer(part).value_or(0))));
            return store(part, table.layout.type->scalar, table.element(next++), {});
        }
        require_compilable(part.parts() != nullptr && part.parts()->items.size() == shape[axis]);
        for (const Value& item : part.parts()->items) add(item, axis + 1);
    };
    add(list, 0);
    return table;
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
    FormulaCompiler(Shape extents, Snapshot& frame, bool is_condition)
        : extents_(std::move(extents)), frame_(frame), is_condition_(is_condition) {}

    BlockProgram formula(const Expr& body, const Type& type) {
        store(term_of(body), {type, 0, ""}, type->size);
        return std::move(emitter_.program);
    }

    BlockProgram terms(const ExprNode& loop, const Progression& indices, Reduction wanted) {
        Register index = emitter_.index({indices.count}, 0);
        if (indices.step != 1)
            index =
                emitter_.binary(Operator::multiply, index, emitter_.constant(Value::integer(indices.step)));
        if (indices.first != 0)
            index = emitter_.binary(Operator::add, index, emitter_.constant(Value::integer(indices.first)));
        size_t loops = 0;
        std::vector<Register> numbers = numbers_in(inside(loop, index, loops));
        require_compilable(numbers.size() == 1 || !gives_position(wanted));
        emitter_.summarize(std::move(numbers), loops);
        return std::move(emitter_.program);
    }

private:
    using Kind = ExprNode::Kind;
    using Numbers = std::span<const Register>;

    Term term_of(const Expr& expr) {
        const ExprNode& node = *expr;
        if (selected_resource(expr) != nullptr)
            return read(expr, [&](const Expr& index) { return number_of(term_of(index)); });
        if (goes_item_by_item(node)) return apply(node, operands(node));
        switch (node.kind) {
            case Kind::constant: return constant(node.value);
            case Kind::index: return {index(node.slot)};
            case Kind::binary: return logical(node);
            case Kind::call: return call(node);
            case Kind::cast: return vector(node);
            case Kind::member: return member(term_of(node.operands[0]), node.name);
            case Kind::subscript: return item(node);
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

    Register index(uint32_t slot) {
        if (!indices_.contains(slot)) {
            require_compilable(slot < extents_.size());
            indices_[slot] = emitter_.index(extents_, slot);
        }
        return indices_[slot];
    }

    /// 1 or 0.
    Register truth(const Term& term) {
        if (is_condition_) emitter_.refuse_nan(number_of(term));
        return emitter_.truth(number_of(term));
    }

    /// From here on, only the elements whose `test` is 1 count.
    void narrow(Register test) {
        const std::optional<Register> outer = emitter_.active;
        emitter_.active = outer ? emitter_.choose(*outer, test, *outer) : test;
    }

    /// `expr` where it is evaluated only for the elements whose `test` is 1.
    Term branch(Register test, const Expr& expr) {
        const std::optional<Register> outer = emitter_.active;
        narrow(test);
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

    /// `and` or `or`.
    Term logical(const ExprNode& node) {
        const Term left = term_of(node.operands[0]);
        const Register holds = truth(left);
        const Register goes_on =
            node.op == Operator::logical_and ? holds : emitter_.unary(Operator::logical_not, holds);
        return choose(goes_on, branch(goes_on, node.operands[1]), left);
    }

    /// For a node that goes item by item.
    Term apply(const ExprNode& node, const std::vector<Term>& terms) {
        if (tests_truth(node) && terms[0].number && is_condition_) emitter_.refuse_nan(*terms[0].number);
        if (node.kind == Kind::unary)
            return item_by_item(terms, [&](Numbers x) { return emitter_.unary(node.op, x[0]); });
        if (node.kind == Kind::cast) {
            // The bits of a whole vector may make one number.
            require_compilable(!node.keeps_bits || terms[0].number);
            const Scalar scalar = node.type->scalar;
            return item_by_item(terms, [&](Numbers x) {
                return node.keeps_bits ? emitter_.same_bits(scalar, x[0]) : emitter_.cast(scalar, x[0]);
            });
        }
        if (is_square(node))
            return item_by_item(terms,
                                [&](Numbers x) { return emitter_.binary(Operator::multiply, x[0], x[0]); });
        if (node.kind == Kind::binary) {
            // Two vectors are equal as a whole, not item by item.
            require_compilable(!is_equality(node) || terms[0].number || terms[1].number);
            return item_by_item(terms, [&](Numbers x) { return emitter_.binary(node.op, x[0], x[1]); });
        }
        const auto once = [&](Numbers x) { return emitter_.call(*node.function, x); };
        if (node.function->kind == Function::Kind::itemwise) return item_by_item(terms, once);
        Term extreme = terms[0];
        for (const Term& next : std::span(terms).subspan(1)) extreme = item_by_item({extreme, next}, once);
        return extreme;
    }

    static bool is_square(const ExprNode& node) {
        const bool is_power =
            node.kind == Kind::call ? node.function->name == "pow" : node.op == Operator::power;
        return is_power && exact_integer(node.operands[1]->value) == Int{2};
    }

    Term call(const ExprNode& node) {
        const Function& function = *node.function;
        if (function.kind == Function::Kind::reduction) return {reduction(node)};
        if (function.name == "dot") return {dot(term_of(node.operands[0]), term_of(node.operands[1]))};
        if (function.name == "length") {
            const Term reals =
                item_by_item(operands(node), [&](Numbers x) { return emitter_.cast(Scalar::f64, x[0]); });
            return {emitter_.call(*find_function("sqrt"), std::array{dot(reals, reals)})};
        }
        require_compilable(function.kind == Function::Kind::choice);
        const Register test = truth(term_of(node.operands[0]));
        const Term yes = branch(test, node.operands[1]);
        return choose(test, yes, branch(emitter_.unary(Operator::logical_not, test), node.operands[2]));
    }

    Register dot(const Term& left, const Term& right) {
        Register total = emitter_.integer(0);
        const auto product = [&](Numbers x) { return emitter_.binary(Operator::multiply, x[0], x[1]); };
        for (const Register term : numbers_in(item_by_item({left, right}, product)))
            total = emitter_.binary(Operator::add, total, term);
        return total;
    }

    Register reduction(const ExprNode& node) {
        const Expr& operand = node.operands[0];
        const Reduction wanted = node.function->reduction;
        if (operand->kind == Kind::loop) {
            // The loop of a `let` may reuse the slots of the formula around it.
            const std::map<uint32_t, Register> outer = indices_;
            size_t loops = 1;
            const Term term = inside(*operand, begin_loop(*operand->operands[0]), loops);
            indices_ = outer;
            return emitter_.reduce(wanted, numbers_in(term), loops);
        }
        if (!spreads(operand)) {
            const Term list = term_of(operand);
            require_compilable(!list.number);
            return emitter_.reduce(wanted, numbers_in(list), 0);
        }
        const Row row = row_of(operand);
        require_compilable(row.count.has_value());
        const Register position =
            emitter_.begin_loop(emitter_.integer(0), emitter_.integer(1), *row.count, row.known_count);
        return emitter_.reduce(wanted, numbers_in(row.at(position)), 1);
    }

    /// The term of `loop` at `index`. The further `for` parts are left open, and counted in `loops`.
    Term inside(const ExprNode& loop, Register index, size_t& loops) {
        indices_[loop.slot] = index;
        if (loop.operands[1]) narrow(truth(term_of(loop.operands[1])));
        const Expr& inner = loop.operands[2];
        if (inner->kind != Kind::loop) return term_of(inner);
        ++loops;
        return inside(*inner, begin_loop(*inner->operands[0]), loops);
    }

    Register whole_number(const Expr& expr) { return emitter_.as_integer(number_of(term_of(expr))); }

    /// How many indices there are in a range with these three operands. The `at` of the result is empty.
    Row length_of(const std::vector<Expr>& bounds, Register first, Register end, Register step) {
        const auto known = [&](size_t i) { return exact_integer(bounds[i]->value); };
        if (known(0) && known(1) && known(2).value_or(0) != 0) {
            const uint64_t count = Progression::until(*known(0), *known(1), *known(2)).count;
            return {emitter_.constant(Value::integer(count)), count};
        }
        Register count = emitter_.binary(Operator::subtract, end, first);
        if (known(2) != Int{1}) {
            count = emitter_.unary(
                Operator::negate,
                emitter_.binary(Operator::floor_divide, emitter_.unary(Operator::negate, count), step));
        }
        return {emitter_.call(*find_function("max"), std::array{count, emitter_.integer(0)})};
    }

    Register begin_loop(const ExprNode& range) {
        const Register first = whole_number(range.operands[0]);
        const Register step = whole_number(range.operands[2]);
        const Row length = length_of(range.operands, first, whole_number(range.operands[1]), step);
        return emitter_.begin_loop(first, step, *length.count, length.known_count);
    }

    Row row_of(const Expr& expr) {
        if (expr->value.packed() != nullptr || expr->value.parts() != nullptr) {
            const HostArray table = table_of(expr->value);
            const uint64_t count = table.layout.count();
            require_compilable(table.layout.shape.size() == 1);
            return {emitter_.constant(Value::integer(count)), count, [this, table, expr](Register position) {
                        return look_up(expr->value, table, {&position, 1});
                    }};
        }
        if (!spreads(expr))
            return {{}, {}, [term = Term{number_of(term_of(expr))}](Register /*position*/) { return term; }};
        if (strided_resource(expr) != nullptr) return slice(expr);
        require_compilable(goes_item_by_item(*expr));
        Row whole;
        std::vector<Row> rows;
        for (const Expr& operand : expr->operands) {
            const Row& row = rows.emplace_back(row_of(operand));
            if (row.count && whole.count) {
                require_compilable(!is_equality(*expr));
                emitter_.require(emitter_.binary(Operator::equal, *whole.count, *row.count));
            }
            if (row.count && !whole.known_count) whole = row;
        }
        whole.at = [this, rows, expr](Register position) {
            std::vector<Term> items;
            items.reserve(rows.size());
            for (const Row& row : rows) items.push_back(row.at(position));
            return apply(*expr, items);
        };
        return whole;
    }

    /// A selection with one range that rises, or a whole resource of one axis.
    Row slice(const Expr& written) {
        const auto number = [&](uint64_t value) {
            return constant_expr(Value::integer(value), written->span);
        };
        const Shape& shape = frame_.shape(strided_resource(written)->slot).layout.shape;
        const bool is_whole = written->kind == Kind::resource && shape.size() == 1;
        const Expr expr =
            is_whole ? make_expr(Kind::subscript, written->span,
                                 {written, make_expr(Kind::range, written->span, {nullptr, nullptr})})
                     : written;
        std::vector<Expr> indices;
        at_first_element(expr, indices);
        require_compilable(std::ranges::count_if(indices, is_range_node) == 1 &&
                           (indices.size() == 1 || indices.size() == shape.size()));
        const auto range = std::ranges::find_if(indices, is_range_node);
        const Expr extent =
            number(indices.size() == 1 ? element_count(shape) : shape[range - indices.begin()]);
        const std::vector<Expr>& given = (*range)->operands;
        const std::vector<Expr> bounds{given[0] ? given[0] : number(0), given[1] ? given[1] : extent,
                                       has_step(*range) ? given[2] : number(1)};
        const Register first = whole_number(bounds[0]);
        const Register end = whole_number(bounds[1]);
        const Register step = whole_number(bounds[2]);
        for (const auto& [low, high] : {std::pair{emitter_.integer(0), first},
                                        {first, end},
                                        {end, whole_number(extent)},
                                        {emitter_.integer(1), step}})
            emitter_.require(emitter_.binary(Operator::less_equal, low, high));
        // Even an empty slice has its other indices checked.
        std::map<Expr, Register> others;
        for (size_t axis = 0; axis < indices.size(); ++axis) {
            if (!is_range_node(indices[axis]))
                others[indices[axis]] = emitter_.checked_index(whole_number(indices[axis]), shape[axis]);
        }
        Row row = length_of(bounds, first, end, step);
        row.at = [=, this, is_strided = has_step(*range),
                  is_offset = given[0] != nullptr](Register position) {
            if (is_strided) position = emitter_.binary(Operator::multiply, position, step);
            if (is_offset) position = emitter_.binary(Operator::add, position, first);
            return read(
                expr, [&](const Expr& index) { return is_range_node(index) ? position : others.at(index); });
        };
        return row;
    }

    /// `list[k]` or `list[r][c]` of a constant list.
    Term item(const ExprNode& node) {
        std::vector<Register> positions;
        const ExprNode* list = &node;
        for (; list->kind == Kind::subscript; list = list->operands[0].get()) {
            for (size_t i = list->operands.size(); i-- > 1;)
                positions.insert(positions.begin(), whole_number(list->operands[i]));
        }
        require_compilable(list->kind == Kind::constant);
        return look_up(list->value, table_of(list->value), positions);
    }

    Term look_up(const Value& list, const HostArray& table, Numbers indices) {
        const Shape& axes = table.layout.shape;
        require_compilable(indices.size() == axes.size());
        std::vector<Register> positions;
        for (size_t axis = 0; axis < axes.size(); ++axis)
            positions.push_back(emitter_.checked_index(indices[axis], axes[axis]));
        Term term = gather(table, {table.layout.type}, flattened(positions, axes));
        if (list.packed() != nullptr) return term;
        // The table's type is not the list's own.
        term.number->scalar.reset();
        for_each_leaf(list, [&](const Value& number) {
            if (term.number->is_real() && exact_integer(number)) term.number->kind = Register::Kind::mixed;
        });
        return term;
    }

    Term vector(const ExprNode& node) {
        const TypeInfo& type = *node.type;
        require_compilable(!node.keeps_bits && type.kind == TypeInfo::Kind::vector);
        Term lanes;
        for (const Register number : numbers_in({{}, operands(node)}))
            lanes.items.push_back({emitter_.cast(type.scalar, number)});
        if (lanes.items.size() == 1) lanes.items.assign(type.count, Term(lanes.items[0]));
        require_compilable(lanes.items.size() == type.count);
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

    /// One element of a resource, or a fixed member of it. `position_of` says what each index picks.
    Term read(const Expr& expr, const std::function<Register(const Expr&)>& position_of) {
        std::vector<Expr> indices;
        const Expr first_element = at_first_element(expr, indices);
        require_compilable(!uses_index(first_element));
        const std::optional<Selection> first = select(first_element, frame_);
        require_compilable(first && first->region.shape.empty() &&
                           first->region.parent.size() == indices.size());
        const Window* window = frame_.window_of(expr);
        require_compilable(window != nullptr && !indices.empty());
        const Shape& axes = first->region.parent;
        std::vector<Register> positions;
        for (size_t axis = 0; axis < axes.size(); ++axis)
            positions.push_back(emitter_.checked_index(position_of(indices[axis]), axes[axis]));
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

    Shape extents_;
    /// By slot.
    std::map<uint32_t, Register> indices_;
    Snapshot& frame_;
    bool is_condition_;
    Emitter emitter_;
};

std::optional<BlockProgram> if_compilable(const std::function<BlockProgram()>& compile) {
    try {
        return compile();
    } catch (const Uncompilable&) {
        return std::nullopt;
    } catch (const Failure&) {
        // `evaluate` fails in the same way, but only for an element that comes this way.
        return std::nullopt;
    }
}

}  // namespace

std::optional<BlockProgram> compile_formula(const Expr& body, const Shape& extents, const Type& type,
                                            Snapshot& frame) {
    return if_compilable([&] { return FormulaCompiler(extents, frame, false).formula(body, type); });
}

std::optional<BlockProgram> compile_terms(const ExprNode& loop, const Progression& indices, Reduction wanted,
                                          bool is_condition, Snapshot& frame) {
    return if_compilable(
        [&] { return FormulaCompiler({}, frame, is_condition).terms(loop, indices, wanted); });
}

}  // namespace clpipe
