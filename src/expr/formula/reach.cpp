#include "expr/formula/snapshot.hpp"

#include <algorithm>
#include <bit>

#include "base/diagnostic.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"

namespace clpipe {
namespace {

/// The integers `low + stride * k + w`, for `k` up to `steps` and `w` up to `width`.
struct Comb {
    Int low = 0;
    Int width = 0;
    Int stride = 0;
    Int steps = 0;

    static Comb between(Int low, Int high) { return {low, 0, high > low ? 1 : 0, high - low}; }
    Int high() const { return low + stride * steps + width; }
    bool is_constant() const { return low == high(); }
};

Comb comb_sum(Comb a, Comb b) {
    if (a.stride < b.stride) std::swap(a, b);
    if (a.stride == b.stride) return {a.low + b.low, a.width + b.width, a.stride, a.steps + b.steps};
    return {a.low + b.low, a.width + b.high() - b.low, a.stride, a.steps};
}

Comb comb_product(Comb a, Comb b) {
    if (a.is_constant()) std::swap(a, b);
    const auto [low, high] =
        std::minmax({a.low * b.low, a.low * b.high(), a.high() * b.low, a.high() * b.high()});
    if (!b.is_constant()) return Comb::between(low, high);
    const Int factor = magnitude(b.low);
    return {low, a.width * factor, a.stride * factor, a.steps};
}

std::optional<Comb> comb_operation(Operator op, const Comb& a, const Comb& b) {
    if (op == Operator::add) return comb_sum(a, b);
    if (op == Operator::subtract) return comb_sum(a, comb_product(b, {-1}));
    if (op == Operator::multiply) return comb_product(a, b);
    if (!b.is_constant() || b.low < 0) return std::nullopt;
    constexpr int longest_shift = 52;
    const Int constant = b.low;
    // The constant can change only the bits below this power of two.
    const Int block = Int{1} << std::bit_width(static_cast<uint64_t>(constant));
    switch (op) {
        case Operator::shift_left:
        case Operator::shift_right:
            if (constant > longest_shift) return std::nullopt;
            return comb_operation(op == Operator::shift_left ? Operator::multiply : Operator::floor_divide, a,
                                  {Int{1} << constant});
        case Operator::bit_and:
            return constant + 1 == block ? comb_operation(Operator::modulo, a, {block})
                                         : Comb::between(0, constant);
        case Operator::bit_or:
        case Operator::bit_xor: return Comb::between(a.low & -block, a.high() | (block - 1));
        case Operator::floor_divide:
        case Operator::modulo: {
            if (constant == 0) return std::nullopt;
            const Int first = *integer_operation(Operator::floor_divide, a.low, constant);
            const Int last = *integer_operation(Operator::floor_divide, a.high(), constant);
            if (op == Operator::floor_divide) return Comb::between(first, last);
            return first == last ? comb_sum(a, {-first * constant}) : Comb::between(0, constant - 1);
        }
        default: return std::nullopt;
    }
}

class CombFinder {
public:
    CombFinder(const Shape& extents, Frame& frame) : extents_(extents), frame_(frame) {}

    /// The positions that an index or a range picks on an axis of `extent` elements, some maybe outside it.
    Comb positions(const Expr& index, Int extent) {
        if (index->kind != ExprNode::Kind::range) return values(index).value_or(Comb::between(0, extent - 1));
        if (has_step(index) && values(index->operands[2]).value_or(Comb{}).low < 1)
            return Comb::between(0, extent - 1);
        const Int begin = values(index->operands[0]).value_or(Comb{0}).low;
        return Comb::between(begin,
                             std::max(begin, values(index->operands[1]).value_or(Comb{extent}).high() - 1));
    }

private:
    /// Nothing unless the values are whole, and so small that it cannot matter whether they are doubles.
    std::optional<Comb> values(const Expr& expr) {
        constexpr Int limit = Int{1} << 52;
        if (!expr) return std::nullopt;
        const std::optional<Comb> comb = uses_index(expr) ? varying(*expr) : constant(expr);
        return comb && comb->low > -limit && comb->high() < limit ? comb : std::nullopt;
    }

    std::optional<Comb> constant(const Expr& expr) {
        std::optional<Comb> comb;
        // What fails here fails again for each element that gets this far.
        Diagnostics().attempt([&] {
            if (const Value value = evaluate(expr, frame_); value.is_number())
                comb = Comb{to_integer(value, {})};
        });
        return comb;
    }

    std::optional<Comb> varying(const ExprNode& node) {
        using Kind = ExprNode::Kind;
        if (node.kind == Kind::index && node.over) return passes(*node.over);
        if (node.kind == Kind::loop || (node.kind == Kind::index && node.slot >= extents_.size()))
            return std::nullopt;
        if (node.kind == Kind::index) return Comb::between(0, std::max<uint64_t>(extents_[node.slot], 1) - 1);
        const bool is_choice = node.kind == Kind::call && node.function->kind == Function::Kind::choice;
        std::vector<Comb> operands;
        for (const Expr& operand : std::span(node.operands).subspan(is_choice ? 1 : 0)) {
            const std::optional<Comb> comb = node.kind == Kind::subscript ? std::nullopt : values(operand);
            if (!comb) return std::nullopt;
            operands.push_back(*comb);
        }
        if (is_choice) {
            return Comb::between(std::min(operands[0].low, operands[1].low),
                                 std::max(operands[0].high(), operands[1].high()));
        }
        if (node.kind == Kind::binary) return comb_operation(node.op, operands[0], operands[1]);
        if (node.kind == Kind::unary && node.op == Operator::negate) return comb_product(operands[0], {-1});
        // A cast to an integer keeps a whole value, or fails.
        if (node.kind == Kind::cast && !node.keeps_bits && node.type->kind == TypeInfo::Kind::scalar &&
            !is_floating(node.type->scalar))
            return operands[0];
        return node.kind == Kind::call ? called(node.function->name, operands) : std::nullopt;
    }

    /// The indices that a `for` part takes from `range`.
    std::optional<Comb> passes(const ExprNode& range) {
        const std::optional<Comb> first = values(range.operands[0]);
        const std::optional<Comb> end = values(range.operands[1]);
        if (!first || !end) return std::nullopt;
        const bool rises = values(range.operands[2]).value_or(Comb{}).low > 0;
        return Comb::between(rises ? first->low : std::min(first->low, end->low + 1),
                             std::max(first->high(), end->high() - 1));
    }

    static std::optional<Comb> called(std::string_view name, const std::vector<Comb>& x) {
        const auto least = [](const Comb& a, const Comb& b) {
            return Comb::between(std::min(a.low, b.low), std::min(a.high(), b.high()));
        };
        const auto greatest = [](const Comb& a, const Comb& b) {
            return Comb::between(std::max(a.low, b.low), std::max(a.high(), b.high()));
        };
        if (name == "min" && x.size() == 2) return least(x[0], x[1]);
        if (name == "max" && x.size() == 2) return greatest(x[0], x[1]);
        if (name == "clamp") return least(greatest(x[0], x[1]), x[2]);
        if (name == "abs") return greatest(x[0], comb_product(x[0], {-1}));
        return std::nullopt;
    }

    const Shape& extents_;
    Frame& frame_;
};

Range clamped_range(Int low, Int high, Int extent) {
    const auto inside = [&](Int position) {
        return static_cast<uint64_t>(std::clamp<Int>(position, 0, extent - 1));
    };
    return {inside(low), inside(high) + 1};
}

Region box_region(Shape parent, std::vector<Range> ranges) {
    Region region{std::move(parent), std::move(ranges), {}};
    for (const Range& range : region.ranges) region.shape.push_back(range.size());
    return region;
}

/// A comb with wide gaps is some columns of the array, seen as rows of one stride.
Region flat_region(const Comb& comb, uint64_t count, bool may_fold) {
    constexpr Int least_gain = 16;
    if (may_fold && comb.stride >= least_gain * (comb.width + 1) && count % comb.stride == 0) {
        const Int row = *integer_operation(Operator::floor_divide, comb.low, comb.stride);
        const Int column = comb.low - row * comb.stride;
        const auto stride = static_cast<uint64_t>(comb.stride);
        if (column + comb.width < comb.stride) {
            return box_region({count / stride, stride}, {clamped_range(row, row + comb.steps, count / stride),
                                                         clamped_range(column, column + comb.width, stride)});
        }
    }
    return box_region({count}, {clamped_range(comb.low, comb.high(), count)});
}

}  // namespace

Region reach_of(const Expr& selection, const Shape& extents, Frame& frame) {
    // Later subscripts only narrow what the first one picks.
    std::span<const Expr> indices;
    const ExprNode* node = selection.get();
    for (; node->kind != ExprNode::Kind::resource; node = node->operands[0].get()) {
        if (node->kind == ExprNode::Kind::subscript) indices = std::span(node->operands).subspan(1);
    }
    const ResourceShape& resource = frame.shape(node->slot);
    const Shape& shape = resource.layout.shape;
    const uint64_t count = resource.layout.count();
    Region whole = Region::whole(shape);
    if (count == 0 || indices.size() > shape.size()) return whole;
    CombFinder finder(extents, frame);
    if (indices.size() == 1) return flat_region(finder.positions(indices[0], count), count, !resource.image);
    for (size_t axis = 0; axis < indices.size(); ++axis) {
        const Comb comb = finder.positions(indices[axis], shape[axis]);
        whole.ranges[axis] = clamped_range(comb.low, comb.high(), shape[axis]);
    }
    return box_region(shape, whole.ranges);
}

}  // namespace clpipe
