#pragma once

#include "expr/evaluate.hpp"

namespace clpipe {

bool uses_index(const Expr& expr);

/// A box that holds every element which `selection`, such as `a[t * n + i - 1]`, can pick while the formula's
/// indices run through `extents`. It is never empty unless the resource is.
///
/// The subscripts are bounded by interval arithmetic, with the parts that use no index evaluated in `frame`.
/// An interval keeps its longest stride, so `a[i * n + t]` is a column and not the whole array. A subscript
/// that cannot be bounded, as in `a[b[i]]`, takes its whole axis.
Region reach_of(const Expr& selection, const Shape& extents, Frame& frame);

}  // namespace clpipe
