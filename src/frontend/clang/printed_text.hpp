#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/clang/cursor.hpp"

// The one place that reads the text that clang prints for a declaration. It is for facts that libclang
// has no function for, and that tokens do not give once macros are involved.

namespace clpipe::reflection {

/// Which parts the head of a `for` has.
struct ForParts {
    bool start = false;
    bool test = false;
    bool step = false;
};

/// The printed text has no macros, so each list is in the order of the syntax tree. A reader must
/// check that it has used each list up exactly, and distrust the result if not.
struct PrintedMarks {
    /// Needed only before libclang 17. A unary `*` is left out, since it looks like that of a pointer type.
    std::vector<std::string> operators;
    /// What follows each `.` and `->`, which is how the lanes of a swizzle are known.
    std::vector<std::string> members;
    std::vector<ForParts> loops;
};

PrintedMarks marks_in(const Cursor& function);

/// What is in the parentheses of an attribute of `function`, or empty. From libclang 21 that is the
/// expressions; earlier versions print their values.
std::string attribute_arguments(const Cursor& function, const std::string& attribute);

}  // namespace clpipe::reflection
