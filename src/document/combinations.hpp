#pragma once

// The combinations of some params' values, and the conditions that pick among them: a `matrix` with its
// `where`, or a `space` with the `constraints`. A combination is known by its number, which counts through
// the values like a row-major index.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "document/document.hpp"
#include "expr/bind.hpp"

namespace clpipe {

Shape extents_of(std::span<const ParamAxis> axes);
std::vector<Param> combination_at(std::span<const ParamAxis> axes, uint64_t number);

/// What `device.NAME` gives.
Value property_value(const Property& property);

/// The names that have a meaning before a pipeline is resolved. An expression becomes a formula with an
/// index for each axis. Of two params with one name the first counts. It refers to its arguments.
class ParamScope final : public Scope {
public:
    ParamScope(std::span<const ParamAxis> axes, std::span<const Param> fixed, std::span<const NamedExpr> lets,
               const DeviceProfile* device = nullptr)
        : axes_(axes), fixed_(fixed), lets_(lets), device_(device) {}

    /// `advice` is the help for a name that has no meaning here.
    Expr bind(const Expr& expr, const std::string& advice);
    /// For an expression that uses no axis.
    Value constant(const Expr& expr, const std::string& advice);

private:
    Expr find(const Name& name) override;
    Type find_type(const Name& name) override { return builtin_type(name.text); }
    std::vector<std::string> names() override;
    const ResourceShape* fixed_shape(uint32_t /*slot*/, const Span& /*span*/) override { return nullptr; }
    Value device_property(const Name& name) override;
    Value has_extension(const std::string& name) override;

    std::span<const ParamAxis> axes_;
    std::span<const Param> fixed_;
    std::span<const NamedExpr> lets_;
    const DeviceProfile* device_;
    /// Null while it is being bound.
    std::map<std::string, Expr> bound_lets_;
    size_t depth_ = 0;
};

/// The first `most` combinations, in order, for which none of the `conditions` is false. Those are bound in a
/// `ParamScope`. One that cannot be evaluated drops nothing, since another may guard it. Fails with
/// `space-too-large` at `place` if it would take too long.
std::vector<uint64_t> sift(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions,
                           uint64_t most, const Span& place);

/// Fails if a condition cannot be evaluated for a combination that `sift` has kept.
void raise_errors(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions, uint64_t number);

}  // namespace clpipe
