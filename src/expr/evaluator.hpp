#pragma once

#include <functional>
#include <optional>
#include <span>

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

}  // namespace clpipe
