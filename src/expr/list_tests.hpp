#pragma once

#include "expr/bind.hpp"

namespace clpipe {

// `a < b` and `a == 1` go item by item, but `a == b` between two lists gives one answer. Binding marks
// that answer, and warns where it is used as if it were a list. This goes by the tree and not by values,
// so that it also works for device data in a dry run.

/// Whether a bound expression is certain to give a list or a vector of several values.
bool gives_list(const Expr& expr, Scope& scope);

/// The mark for a node whose operands are bound.
ExprNode::ListTest list_test_of(const ExprNode& node, Scope& scope);

/// Warns of the operands of `node` that it uses as if they were lists.
void check_list_tests(const ExprNode& node, Scope& scope);

/// The same for the data of `target`, a resource or a slice: one value, or the body of a formula.
void check_list_test_as_data(const Expr& data, bool is_formula, const Expr& target, Scope& scope);

/// Warns if `expr` has the mark. `use` ends the message, as in "it is used in arithmetic".
void warn_of_list_test(const Expr& expr, std::string_view use, Scope& scope);

}  // namespace clpipe
