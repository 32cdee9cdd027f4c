#pragma once

#include <optional>

#include "expr/bind.hpp"
#include "expr/reduce.hpp"

namespace clpipe {

/// A resource, a slice of it, or one member of each element of either. A single index or range
/// on an array of several axes counts elements flat; otherwise there is one for each axis.
struct Selection {
    uint32_t slot = 0;
    Region region;
    std::optional<Member> member;
};

/// The state that bound expressions are evaluated in.
class Frame {
public:
    virtual ~Frame() = default;

    /// Fails at `node` when the variable has not been set.
    virtual const Value& variable(const ExprNode& node) = 0;
    virtual const ResourceShape& shape(uint32_t slot) = 0;
    /// Waits for the writer and reads `region` back. A dry run gives nothing.
    virtual std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& span) = 0;
    /// Like `read` of everything, for a caller that may use only some of the elements.
    virtual std::optional<HostArray> read_some(uint32_t slot, const Span& span) = 0;
    /// Like `read_some`, also in what it waits for, but only `region` is read back.
    virtual std::optional<HostArray> read_window(uint32_t slot, const Region& region, const Span& span) {
        return read(slot, region, span);
    }
    /// In place of `read`, has the device reduce the numbers. Nothing if the host should.
    virtual std::optional<Summary> summarize(const Selection& /*selection*/, Reduction /*wanted*/,
                                             const Span& /*span*/) {
        return std::nullopt;
    }
};

/// `indices` are the values of a formula's parameters.
Value evaluate(const Expr& expr, Frame& frame, std::span<const uint64_t> indices = {});

/// The same for a condition, where a NaN is neither true nor false: `not`, `and`, `or`, `if` and `bool`
/// give NaN where their answer would depend on one. Elsewhere they take it as true, as C does.
Value evaluate_condition(const Expr& expr, Frame& frame);
/// Nothing when the condition is unknown. Fails with `nan-condition`, to exit with `status`, for a NaN.
std::optional<bool> holds(const Expr& condition, Frame& frame, ExitStatus status);

/// A `Text`, or unknown. It is from the command line when its first characters are.
Value render(const Template& text, Frame& frame);

/// For an expression with a `selected_resource`. Nothing when a bound is unknown.
/// Fails with `slice-bounds` outside the array.
std::optional<Selection> select(const Expr& expr, Frame& frame);

}  // namespace clpipe
