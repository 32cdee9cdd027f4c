#pragma once

#include <set>
#include <string>
#include <vector>

#include "frontend/clang/unit.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {

/// The parts of a source that depend on macros which only some drivers define, such as
/// `__NV_CL_C_VERSION`. libclang may have read another branch there than the device will.
class VendorCode {
public:
    VendorCode(const Unit& unit, const std::vector<Cursor>& declarations);

    /// Whether `range` overlaps such a conditional, or names a macro, a type or a constant that depends on
    /// one.
    bool affects(const TextRange& range) const;

private:
    void read_directives(const std::vector<Directive>& directives);
    bool overlaps(const TextRange& range) const;
    bool mentions_affected(std::string_view text) const;

    std::string_view text_;
    std::vector<TextRange> conditionals_;
    std::set<std::string, std::less<>> affected_;
};

}  // namespace clpipe::reflection
