#pragma once

#include <string_view>
#include <vector>

namespace clpipe::reflection {

/// Which parts the head of a `for` has.
struct ForParts {
    bool start = false;
    bool test = false;
    bool step = false;
};

/// What libclang 14 does not tell about a function, taken from the text that clang prints for it.
/// That text has no macros, so each list is in the order of the syntax tree.
struct PrintedMarks {
    /// They point to static text.
    std::vector<std::string_view> operators;
    /// What follows each `.` and `->`. They point into the printed text.
    std::vector<std::string_view> members;
    std::vector<ForParts> loops;
};

PrintedMarks marks_in(std::string_view printed_function);

}  // namespace clpipe::reflection
