#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>

#include "expr/evaluate.hpp"

namespace clpipe {

/// `count` integers, `step` apart.
struct Progression {
    Int first = 0;
    Int step = 1;
    uint64_t count = 0;

    /// As Python's `range`. `step` is not 0.
    static Progression until(Int first, Int end, Int step);
    Int at(uint64_t position) const { return first + step * position; }
    /// The stretch that holds them all, if none is negative.
    Range hull() const;
};

/// A selection, as far as a dry run can tell.
struct Picked {
    Selection selection;
    /// False when a bound is unknown; then only the member's type is right.
    bool known = true;
    /// The member, or else the whole element.
    Member part;
    /// For a slice with steps: what it takes along each axis of the region's shape.
    std::vector<Progression> strides;
};

struct Itemwise;

/// One evaluation of a bound expression.
class Evaluator {
public:
    Evaluator(Frame& frame, std::span<const uint64_t> indices, bool is_condition = false)
        : frame_(frame), indices_(indices.begin(), indices.end()), is_condition_(is_condition) {}

    Value value_of(const Expr& expr);
    /// For an expression with a `strided_resource`.
    Picked pick(const Expr& expr);
    /// Like `value_of`, but work on the elements of arrays is left to be done.
    Itemwise itemwise(const Expr& expr);
    /// `expr` with each part replaced by its value, unless it uses one of the indices in `varying`. So
    /// `x[i] / sum(x)` sums once. A part that fails is left to fail where it is used.
    Expr hoist(const Expr& expr, uint64_t varying);

private:
    Value truth_test(const ExprNode& node);
    Value operation(const ExprNode& node, std::span<const Value> operands);
    Value call(const ExprNode& node);
    Value reduction(const ExprNode& node);
    Value geometry(const ExprNode& node);
    Value composite(const ExprNode& node);
    Value subscript(const ExprNode& node);
    Value contents(const Expr& expr);
    Value packed_contents(const Picked& picked, const Span& span);
    template <typename Use>
    Value with_operands(const ExprNode& node, const Use& use);

    // These are in comprehension.cpp.
    Value reduce_loop(const ExprNode& call);
    std::optional<Progression> indices_of(const ExprNode& range);
    // The frame is a `Snapshot`. Each is false when a term is unknown.
    bool add_loop(const Expr& loop, Summary& summary);
    bool add_in_blocks(const Expr& written, const Progression& indices, Summary& summary);
    bool add_terms(const ExprNode& loop, const Progression& indices, Range positions, Summary& summary);
    bool add_term(const ExprNode& loop, Int index, Summary& summary);

    Frame& frame_;
    /// By slot.
    std::vector<Int> indices_;
    bool is_condition_;
};

/// One index or range of a subscript, checked against `extent`. Nothing when it is unknown.
/// `describe` names what is indexed, and is called only for a message.
std::optional<Progression> positions_of(const Expr& index, uint64_t extent, Evaluator& evaluator,
                                        const std::function<std::string()>& describe);

/// False for what is only a part of another node, such as a range.
bool has_value(const ExprNode& node);
/// `lo:hi:step`
bool has_step(const Expr& index);
/// The condition of an `if`, which has to be one value.
bool condition_holds(const Value& value, const Span& span);

/// The last word of a `member` node, or the first of a `call`.
Span name_span(const ExprNode& node);

/// A frame with no variables and no data, and with the shape of at most one resource.
class ConstantFrame final : public Frame {
public:
    explicit ConstantFrame(const ResourceShape* shape) : shape_(shape) {}

    const Value& variable(const ExprNode&) override { throw std::logic_error("a constant reads a variable"); }
    const ResourceShape& shape(uint32_t) override { return *shape_; }
    std::optional<HostArray> read(uint32_t, const Region&, const Span&) override { return std::nullopt; }
    std::optional<HostArray> read_some(uint32_t, const Span&) override { return std::nullopt; }

private:
    const ResourceShape* shape_;
};

/// `if`, `and` or `or`, whose first operand decides whether the others are evaluated.
bool is_lazy(const ExprNode& node);
/// Those three, `not` and `bool`, which take their first operand as true or false.
bool tests_truth(const ExprNode& node);

/// The resource that a call such as `len(b[2:])` measures without reading; null for any other node.
const ExprNode* measured_resource(const ExprNode& node);

/// Evaluates a bound expression that reads no variable and no data. `shape` is that of the one
/// resource that it names, if any.
Value evaluate_constant(const Expr& expr, const ResourceShape* shape = nullptr);

/// The constant or the branch that `expr` comes to, given operands that are already folded; else `expr`.
/// `shape` is that of its `measured_resource`, or null when that is not fixed.
Expr fold(const Expr& expr, const ResourceShape* shape);

}  // namespace clpipe
