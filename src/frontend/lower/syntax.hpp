#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "frontend/clang/cursor.hpp"
#include "frontend/clang/printed_text.hpp"

namespace clpipe::reflection {

/// A statement, an expression or a variable's declaration, with what libclang leaves out.
struct Syntax {
    Cursor cursor;
    ClangType type;
    /// A variable's only part is its initialiser.
    std::vector<Syntax> parts;
    std::string op;
    bool postfix = false;
    /// It picks some lanes of a vector, as `.x` and `.lo` do.
    bool is_swizzle = false;
    std::vector<unsigned> lanes;
    ForParts loop;

    CXCursorKind kind() const { return cursor.kind(); }
    /// Also true of a parameter that was declared as an array.
    bool is_address() const { return type.is_pointer() || type.is_array(); }
};

struct FunctionSyntax {
    Syntax body;
    /// The variables that something may reach through a pointer.
    std::unordered_set<Cursor, CursorHash> in_memory;
    /// False when some swizzle could not be told from a cast, so no vector's lanes can be trusted.
    bool lanes_known = true;
    /// Why the function cannot be followed, such as "has a goto". The rest is then not valid.
    std::string obstacle;
};

FunctionSyntax syntax_of(const Cursor& function);

}  // namespace clpipe::reflection
