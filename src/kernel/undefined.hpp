#pragma once

#include <variant>
#include <vector>

#include "kernel/launch.hpp"

// A value is undefined if it comes from a private variable or from local memory that nothing has set, or from
// an integer division by zero. Kernels often carry such values along in idle work-items, which does no harm.
// So one is reported only when it is stored in a buffer or an image, decides a condition, or becomes an
// address.

namespace clpipe {

struct UndefinedValue {
    struct UnsetVariable {
        Name variable;
    };
    struct UnsetElement : ElementAccess {
        Span declared;
        bool is_local = false;
        /// Something has set other elements of the array by then.
        bool others_are_set = false;
    };
    struct DivisionByZero : Witness {
        Name divisor;
    };
    enum class Use { stored, condition, address };

    std::variant<UnsetVariable, UnsetElement, DivisionByZero> origin;
    Use use = Use::stored;
    Span used_at;
    Witness used_by;
};

/// The first of each kind: a private variable, local memory, a division. It needs a local size.
std::vector<UndefinedValue> find_undefined_values(const KernelInfo& kernel, LaunchFacts& launch);

}  // namespace clpipe
