#pragma once

#include <exception>
#include <map>

#include "expr/evaluate.hpp"

namespace clpipe {

/// A box of a resource's elements, copied to the host.
struct Window {
    Region region;
    HostArray data;

    /// Where the resource's element `flat` is in `data`; nothing if it is outside.
    std::optional<uint64_t> position_of(uint64_t flat) const;
    bool holds(const Region& part) const;
};

/// A copy of all that one formula or loop needs from a frame. It never changes, so threads may share it.
/// Of a large resource it has only the windows that the formula can reach, so that a loop which fills a
/// buffer slice by slice from itself does not read all of it in each pass.
class Snapshot final : public Frame {
public:
    /// The formula's indices run through `extents`. Without them, as in a dry run, resources are read whole.
    Snapshot(const Expr& body, std::optional<Shape> extents, Frame& frame);

    const Value& variable(const ExprNode& node) override;
    const ResourceShape& shape(uint32_t slot) override { return shapes_.at(slot); }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& span) override;
    /// Only a dry run has unknown subscripts, and it has no data.
    std::optional<HostArray> read_some(uint32_t /*slot*/, const Span& /*span*/) override {
        return std::nullopt;
    }

    /// False in a dry run, unless no resource is read.
    bool has_data() const;
    /// The window with all that `selection` can pick; null if there is none.
    const Window* window_of(const Expr& selection);

private:
    void copy_variables(const Expr& expr, Frame& frame);
    void copy_contents(const Expr& expr, Frame& frame);
    void copy_window(const Expr& selection, uint32_t slot, Frame& frame);
    const Window* window_with(uint32_t slot, const Region& region) const;

    std::optional<Shape> extents_;
    Span span_;
    /// A variable that is not set fails only if its branch is taken.
    std::map<uint32_t, std::variant<Value, std::exception_ptr>> variables_;
    std::map<uint32_t, ResourceShape> shapes_;
    /// For each resource whose contents are used. Once it has been read whole, that is its only window.
    std::map<uint32_t, std::vector<Window>> windows_;
};

/// A box that holds every element which `selection`, such as `a[t * n + i - 1]`, can pick while the formula's
/// indices run through `extents`. It is never empty unless the resource is.
///
/// The subscripts are bounded by interval arithmetic, with the parts that use no index evaluated in `frame`.
/// An interval keeps its longest stride, so `a[i * n + t]` is a column and not the whole array. A subscript
/// that cannot be bounded, as in `a[b[i]]`, takes its whole axis.
Region reach_of(const Expr& selection, const Shape& extents, Frame& frame);

}  // namespace clpipe
