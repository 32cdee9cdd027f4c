#pragma once

#include <vector>

#include "device/profile.hpp"
#include "frontend/clang/vendor_code.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe::reflection {

/// Decides how much of what libclang read also holds for the device's compiler.
class Trust {
public:
    Trust(const Unit& unit, const std::vector<Cursor>& declarations, const DeviceProfile& device);

    /// Fills in `errors` and `declarations_intact`. Errors in a vendor's own code go to `not_checked`.
    void sort_errors(ProgramInfo& program) const;
    /// The functions whose code may not be what the device runs, each with the reason.
    CursorMap<std::string> doubtful_functions() const;

private:
    struct Function {
        Cursor cursor;
        /// Absent when it lies in a file that could not be inlined.
        std::optional<TextRange> whole;
        std::optional<TextRange> body;

        bool body_holds(const ParseError& error) const {
            return body && error.offset && body->holds(*error.offset);
        }
    };

    bool depends_on_vendor(const ParseError& error) const;
    /// Whether every signature and layout is as it would be without the error.
    bool spares_declarations(const ParseError& error) const;
    bool declarations_intact() const;

    const Unit& unit_;
    const DeviceProfile& device_;
    /// Errors are excused only where nothing is known, but any doubt is enough to distrust code.
    VendorCode vendor_code_;
    VendorCode doubtful_code_;
    std::vector<Function> functions_;
};

}  // namespace clpipe::reflection
