#include "frontend/clang/cursor.hpp"

#include <algorithm>

namespace clpipe::reflection {
namespace {

template <CXChildVisitResult next>
std::vector<Cursor> cursors_below(CXCursor parent) {
    std::vector<Cursor> found;
    const auto add = [](CXCursor child, CXCursor, CXClientData list) {
        static_cast<std::vector<Cursor>*>(list)->push_back({child});
        return next;
    };
    libclang().visitChildren(parent, add, &found);
    return found;
}

}  // namespace

bool ClangType::is_union() const {
    return kind() == CXType_Record &&
           libclang().getTypeDeclaration(canonical().raw).kind == CXCursor_UnionDecl;
}

ClangSpace ClangType::space() const {
    if (raw.kind == CXType_Invalid) return ClangSpace::none;
    return static_cast<ClangSpace>(libclang().getAddressSpace(canonical().raw));
}

uint64_t ClangType::size() const {
    // libclang crashes when asked about the placeholder types of some expressions.
    if (kind() == CXType_Invalid || kind() == CXType_Unexposed || kind() == CXType_Overload) return 0;
    return std::max(libclang().Type_getSizeOf(raw), 0LL);
}

uint64_t ClangType::count() const {
    return std::max(libclang().getNumElements(canonical().raw), 0LL);
}

std::optional<ClangType> ClangType::unwrapped() const {
    if (raw.kind == CXType_Elaborated) return ClangType{libclang().Type_getNamedType(raw)};
    if (raw.kind != CXType_Typedef) return std::nullopt;
    return ClangType{libclang().getTypedefDeclUnderlyingType(libclang().getTypeDeclaration(raw))};
}

ClangType ClangType::inner() const {
    if (const auto plainer = unwrapped()) return plainer->inner();
    const CXType plain = raw.kind == CXType_Unexposed ? canonical().raw : raw;
    return {plain.kind == CXType_Pointer ? libclang().getPointeeType(plain)
                                         : libclang().getElementType(plain)};
}

std::vector<Cursor> ClangType::fields() const {
    std::vector<Cursor> found;
    const auto add = [](CXCursor field, CXClientData list) {
        static_cast<std::vector<Cursor>*>(list)->push_back({field});
        return CXVisit_Continue;
    };
    libclang().Type_visitFields(canonical().raw, add, &found);
    return found;
}

std::optional<uint64_t> ClangType::offset_of(const Cursor& field) const {
    const long long bits = libclang().Type_getOffsetOf(canonical().raw, field.name().c_str());
    if (bits < 0) return std::nullopt;
    return bits / 8;
}

bool Cursor::starts_where(const Cursor& other) const {
    const Libclang& clang = libclang();
    return clang.equalLocations(clang.getRangeStart(clang.getCursorExtent(raw)),
                                clang.getRangeStart(clang.getCursorExtent(other.raw))) != 0;
}

bool Cursor::ends_where(const Cursor& other) const {
    const Libclang& clang = libclang();
    return clang.equalLocations(clang.getRangeEnd(clang.getCursorExtent(raw)),
                                clang.getRangeEnd(clang.getCursorExtent(other.raw))) != 0;
}

Cursor Cursor::body() const {
    for (const Cursor& child : children()) {
        if (child.kind() == CXCursor_CompoundStmt) return child;
    }
    return {libclang().getNullCursor()};
}

std::vector<Cursor> Cursor::children() const {
    return cursors_below<CXChildVisit_Continue>(raw);
}

std::vector<Cursor> Cursor::descendants() const {
    return cursors_below<CXChildVisit_Recurse>(raw);
}

std::vector<Cursor> Cursor::arguments() const {
    std::vector<Cursor> all(std::max(libclang().Cursor_getNumArguments(raw), 0));
    for (unsigned i = 0; i < all.size(); ++i) all[i] = {libclang().Cursor_getArgument(raw, i)};
    return all;
}

std::string Cursor::token() const {
    const Libclang& clang = libclang();
    CXTranslationUnit unit = clang.Cursor_getTranslationUnit(raw);
    const CXSourceLocation place = clang.getCursorLocation(raw);
    CXToken* tokens = nullptr;
    unsigned count = 0;
    clang.tokenize(unit, clang.getRange(place, place), &tokens, &count);
    std::string text = count == 0 ? "" : take_string(clang.getTokenSpelling(unit, tokens[0]));
    clang.disposeTokens(unit, tokens, count);
    return text;
}

std::string Cursor::operator_spelling() const {
    const Libclang& clang = libclang();
    return take_string(kind() == CXCursor_UnaryOperator
                           ? clang.getUnaryOperatorKindSpelling(clang.getCursorUnaryOperatorKind(raw))
                           : clang.getBinaryOperatorKindSpelling(clang.getCursorBinaryOperatorKind(raw)));
}

std::optional<int64_t> Cursor::constant() const {
    const Libclang& clang = libclang();
    CXEvalResult result = clang.Cursor_Evaluate(raw);
    if (result == nullptr) return std::nullopt;
    std::optional<int64_t> value;
    if (clang.EvalResult_getKind(result) == CXEval_Int) value = clang.EvalResult_getAsLongLong(result);
    clang.EvalResult_dispose(result);
    return value;
}

std::vector<Cursor> with_descendants(const std::vector<Cursor>& cursors) {
    std::vector<Cursor> all;
    for (const Cursor& cursor : cursors) {
        const std::vector<Cursor> inside = cursor.descendants();
        all.push_back(cursor);
        all.insert(all.end(), inside.begin(), inside.end());
    }
    return all;
}

}  // namespace clpipe::reflection
