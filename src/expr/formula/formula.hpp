#pragma once

#include <functional>
#include <optional>

#include "expr/formula/block_program.hpp"

namespace clpipe {

/// An expression that gives each element of an array, with a copy of all that it reads. Threads may share it.
class Formula {
public:
    /// Gets the failure of an element, to word it further. It must throw.
    using Blame = std::function<void(const Failure&, uint64_t element)>;

    /// The indices of `body` run through `extents`.
    Formula(const Expr& body, Shape extents, Type type, Frame& frame, Blame blame = {});

    /// With padding zeroed.
    void produce(Range elements, std::byte* out) const;
    /// On all cores.
    void produce_all(const HostArray& into) const;
    /// Whether an element takes so long that even a small array is worth sharing among the cores.
    bool is_costly() const;

private:
    mutable Snapshot snapshot_;
    Expr body_;
    Shape extents_;
    Type type_;
    Blame blame_;
    std::optional<BlockProgram> program_;
};

/// Evaluates one element in the way of any other expression. Nothing is stored if it is unknown.
void evaluate_element(const Expr& body, Frame& frame, const Shape& extents, const TypeInfo& type,
                      uint64_t element, std::byte* out, const Formula::Blame& blame);

}  // namespace clpipe
