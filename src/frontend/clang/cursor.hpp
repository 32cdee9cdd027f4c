#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/clang/library.hpp"

namespace clpipe::reflection {

/// Clang's numbers for the address spaces of OpenCL.
enum class ClangSpace { none, global, local, constant, private_memory, generic };

struct Cursor;

/// A type as the source wrote it. The questions look through typedefs.
struct ClangType {
    CXType raw;

    ClangType canonical() const { return {libclang().getCanonicalType(raw)}; }
    CXTypeKind kind() const { return canonical().raw.kind; }
    bool is_pointer() const { return kind() == CXType_Pointer; }
    bool is_array() const { return kind() == CXType_ConstantArray || kind() == CXType_IncompleteArray; }
    /// A parameter that was declared as an array is a pointer too.
    bool is_address() const { return is_pointer() || is_array(); }
    bool is_vector() const { return kind() == CXType_ExtVector || kind() == CXType_Vector; }
    bool is_const() const { return libclang().isConstQualifiedType(canonical().raw) != 0; }
    bool is_restrict() const { return libclang().isRestrictQualifiedType(canonical().raw) != 0; }
    bool is_volatile() const { return libclang().isVolatileQualifiedType(canonical().raw) != 0; }
    bool is_union() const;
    /// An image, a sampler or another of OpenCL's opaque types.
    bool is_handle() const { return kind() >= CXType_Pipe && kind() <= CXType_OCLReserveID; }
    ClangSpace space() const;
    /// 0 when it has none.
    uint64_t size() const;
    /// 1 when it has no size.
    uint64_t alignment() const { return size() == 0 ? 1 : libclang().Type_getAlignOf(raw); }
    /// The elements of an array or the lanes of a vector.
    uint64_t count() const;
    /// Without one typedef or `struct` keyword; nothing when it has none.
    std::optional<ClangType> unwrapped() const;
    /// What a pointer points to, or an array or a vector holds, with its typedefs.
    ClangType inner() const;
    /// Of a struct or a union, with those that have no name.
    std::vector<Cursor> fields() const;
    /// Also finds a field of a nameless member.
    std::optional<uint64_t> offset_of(const Cursor& field) const;
    std::string spelling() const { return take_string(libclang().getTypeSpelling(raw)); }
};

/// A node of clang's syntax tree.
struct Cursor {
    CXCursor raw;

    bool operator==(const Cursor& other) const { return libclang().equalCursors(raw, other.raw) != 0; }
    CXCursorKind kind() const { return raw.kind; }
    bool is_null() const { return libclang().Cursor_isNull(raw) != 0; }
    bool is_expression() const { return libclang().isExpression(raw.kind) != 0; }
    bool is_definition() const { return libclang().isCursorDefinition(raw) != 0; }
    std::string name() const { return take_string(libclang().getCursorSpelling(raw)); }
    ClangType type() const { return {libclang().getCursorType(raw)}; }
    Cursor referenced() const { return {libclang().getCursorReferenced(raw)}; }
    /// Null when the source has none.
    Cursor definition() const { return {libclang().getCursorDefinition(raw)}; }
    /// Exact also inside the expansion of a macro.
    bool starts_where(const Cursor& other) const;
    /// All that comes from the text of a macro ends where its use does.
    bool ends_where(const Cursor& other) const;
    /// Of a function; null when it has none.
    Cursor body() const;
    /// Of a variable; null when it has none.
    Cursor initialiser() const { return {libclang().Cursor_getVarDeclInitializer(raw)}; }
    uint64_t field_offset() const { return libclang().Cursor_getOffsetOfField(raw) / 8; }
    std::vector<Cursor> children() const;
    /// Parents come before their children.
    std::vector<Cursor> descendants() const;
    /// The parameters of a function or the arguments of a call.
    std::vector<Cursor> arguments() const;
    /// The token at its location, taken from the macro if it comes from one. That names an attribute
    /// or a prefix operator.
    std::string token() const;
    /// Of a unary or binary operator. Needs `Libclang::tells_operators`.
    std::string operator_spelling() const;
    /// The bits of an expression or an initialiser that clang can fold to an integer.
    std::optional<int64_t> constant() const;
};

/// Each of `cursors`, followed by all that is inside it.
std::vector<Cursor> with_descendants(const std::vector<Cursor>& cursors);

struct CursorHash {
    size_t operator()(const Cursor& cursor) const { return libclang().hashCursor(cursor.raw); }
};

template <typename Value>
using CursorMap = std::unordered_map<Cursor, Value, CursorHash>;

}  // namespace clpipe::reflection
