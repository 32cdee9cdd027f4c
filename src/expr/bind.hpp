#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/diagnostic.hpp"
#include "expr/expr.hpp"
#include "types/image.hpp"

namespace clpipe {

/// What expressions can ask about a buffer or an image without reading it.
struct ResourceShape {
    ArrayLayout layout;
    std::optional<ImageInfo> image;
};

/// What names mean. Any method may fail, or throw `AlreadyReported`.
class Scope {
public:
    virtual ~Scope() = default;

    /// A bound expression, or null when nothing has that name.
    virtual Expr find(const Name& name) = 0;
    /// Built-in types included; null when nothing has that name.
    virtual Type find_type(const Name& name) = 0;
    /// Whether the pipeline has a type of that name, as far as can be told with nothing more resolved.
    virtual bool declares_type(const std::string& /*name*/) { return false; }
    /// For suggestions.
    virtual std::vector<std::string> names() = 0;
    /// Null when swaps can change the answer, so that it has to wait for evaluation.
    virtual const ResourceShape* fixed_shape(uint32_t slot, const Span& span) = 0;
    /// The same for `len` and `.shape`, which need no element type. The layout may lack it.
    virtual const ResourceShape* fixed_extents(uint32_t slot, const Span& span) {
        return fixed_shape(slot, span);
    }
    /// `device.NAME`; unknown when a profile lacks it.
    virtual Value device_property(const Name& name) = 0;
    virtual Value has_extension(const std::string& name) = 0;
    virtual void warn(const Diagnostic& /*problem*/) {}
};

/// Null gives null. Resolves names, functions and types, and folds what is constant. `indices` are the
/// parameters of a formula. An error in a branch that may not be taken waits for evaluation.
Expr bind_expr(const Expr& expr, Scope& scope, const std::vector<Name>& indices = {});
/// For an expression that may never be evaluated: only its names must be right, and an error in
/// its values, such as a division by zero, waits for evaluation.
Expr bind_guarded(const Expr& expr, Scope& scope, const std::vector<Name>& indices = {});
Template bind_template(const Template& text, Scope& scope);

/// What a bound expression needs besides constants.
struct Dependencies {
    std::vector<uint32_t> variables;
    /// Every resource that it names, and those among them whose contents it reads.
    std::vector<uint32_t> resources;
    std::vector<uint32_t> contents;
    /// The members of all three, so that a repeat is found at once.
    std::unordered_set<uint64_t> seen;

    bool empty() const { return variables.empty() && resources.empty(); }
};

/// Adds those of `expr`, which may be null, without repeats.
void collect_dependencies(const Expr& expr, Dependencies& into);

/// Whether it has an index of an enclosing formula or `for` part in it. `expr` may be null.
bool uses_index(const Expr& expr);

/// The `resource` node under `b`, `b[1:3]` or `b[4].pos`; null for any other bound expression.
const ExprNode* selected_resource(const Expr& expr);
/// The same, but the last subscript may have steps, as in `b[::2]`. Such a slice is only a value.
const ExprNode* strided_resource(const Expr& expr);
/// `b[lo:hi]`, as against one element or a member.
bool is_slice(const Expr& bound);

}  // namespace clpipe
