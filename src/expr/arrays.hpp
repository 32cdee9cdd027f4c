#pragma once

#include <span>

#include "expr/evaluator.hpp"
#include "expr/lists.hpp"

namespace clpipe {

// Arithmetic on whole arrays, as in `max(abs(a - b))`. It is gathered into one formula for an element, which
// a reduction or a buffer then takes in blocks, so nothing is held for the steps between. Short arrays, and
// arrays of different shapes, are worked on as lists.

/// A value, or an array of numbers or vectors that may be still to be computed.
struct Itemwise {
    /// Unknown while it is still to be computed.
    Value value;
    /// Null unless it is such an array. It gives the element at flat index 0, and has only constants besides.
    Expr element;
    Shape shape;
    uint64_t lanes = 1;
    /// False when a dry run knows only its shape.
    bool has_data = true;

    bool is_pending() const { return element && is_unknown(value); }
};

/// Whether the operator, function or cast at `node` applies to each item of a list.
bool goes_item_by_item(const ExprNode& node);
/// `==` or `!=`.
bool is_equality(const ExprNode& node);
/// Whether it is a whole resource or a slice, or goes item by item over one.
bool spreads(const Expr& expr);
/// The operator, function or cast at `node`, on values.
Value apply_to_items(const ExprNode& node, std::span<const Value> operands);

Itemwise itemwise_of(const Value& value, const Span& span);
/// `node` goes item by item.
Itemwise combined(const ExprNode& node, std::span<const Itemwise> operands);
/// An array comes out packed.
Value computed(const Itemwise& array);
Value reduced(const Function& function, const Itemwise& array, const Span& span);

/// `list[index]`, which picks or slices along the first axis.
Value subscripted(const Packed& list, const Expr& index, Evaluator& evaluator);
/// The same with storage of its own.
Value copied(const Packed& list);

}  // namespace clpipe
