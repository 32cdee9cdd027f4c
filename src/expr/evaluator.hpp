#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>

#include "expr/evaluate.hpp"

namespace clpipe {

/// A selection, as far as a dry run can tell.
struct Picked {
    Selection selection;
    /// False when a bound is unknown; then only the member's type is right.
    bool known = true;
    /// The member, or else the whole element.
    Member part;
};

/// One evaluation of a bound expression.
class Evaluator {
public:
    Evaluator(Frame& frame, std::span<const uint64_t> indices, bool is_condition = false)
        : frame_(frame), indices_(indices), is_condition_(is_condition) {}

    Value value_of(const Expr& expr);
    /// For an expression with a `selected_resource`.
    Picked pick(const Expr& expr);

private:
    Value truth_test(const ExprNode& node);
    Value call(const ExprNode& node);
    Value reduction(const ExprNode& node);
    Value geometry(const ExprNode& node);
    Value composite(const ExprNode& node);
    Value subscript(const ExprNode& node);
    Value contents(const Expr& expr);
    template <typename Use>
    Value with_operands(const ExprNode& node, const Use& use);

    Frame& frame_;
    std::span<const uint64_t> indices_;
    bool is_condition_;
};

/// One index or range of a subscript, checked against `extent`. Nothing when it is unknown.
/// `describe` names what is indexed, and is called only for a message.
std::optional<Range> range_of(const Expr& index, uint64_t extent, Evaluator& evaluator,
                              const std::function<std::string()>& describe);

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
