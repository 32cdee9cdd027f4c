#pragma once

#include <string>
#include <unordered_set>
#include <utility>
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
    bool is_address() const { return type.is_address(); }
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

/// The functions of a program, each read when it is first called.
class FunctionLibrary {
public:
    /// `doubts` holds the functions that the device's compiler may read differently, with the reasons.
    explicit FunctionLibrary(CursorMap<std::string> doubts) : doubts_(std::move(doubts)) {}

    bool is_doubtful(const Cursor& function) const { return doubts_.contains(function); }
    const FunctionSyntax& find(const Cursor& function);

private:
    CursorMap<std::string> doubts_;
    CursorMap<FunctionSyntax> functions_;
};

}  // namespace clpipe::reflection
