#include <algorithm>
#include <array>

#include "frontend/clang/type_reader.hpp"
#include "frontend/lower/lowering.hpp"

namespace clpipe::reflection {
namespace {

constexpr unsigned max_syntax_depth = 300;
constexpr std::string_view unusual_syntax = "has syntax that the analysis does not follow";

constexpr std::array followed_kinds{CXCursor_CompoundStmt,
                                    CXCursor_DeclStmt,
                                    CXCursor_NullStmt,
                                    CXCursor_IfStmt,
                                    CXCursor_ForStmt,
                                    CXCursor_WhileStmt,
                                    CXCursor_DoStmt,
                                    CXCursor_SwitchStmt,
                                    CXCursor_CaseStmt,
                                    CXCursor_DefaultStmt,
                                    CXCursor_BreakStmt,
                                    CXCursor_ContinueStmt,
                                    CXCursor_ReturnStmt,
                                    CXCursor_UnexposedStmt,
                                    CXCursor_VarDecl,
                                    CXCursor_TypedefDecl,
                                    CXCursor_StructDecl,
                                    CXCursor_UnionDecl,
                                    CXCursor_EnumDecl,
                                    CXCursor_EnumConstantDecl,
                                    CXCursor_UnexposedExpr,
                                    CXCursor_DeclRefExpr,
                                    CXCursor_MemberRefExpr,
                                    CXCursor_CallExpr,
                                    CXCursor_IntegerLiteral,
                                    CXCursor_FloatingLiteral,
                                    CXCursor_StringLiteral,
                                    CXCursor_CharacterLiteral,
                                    CXCursor_CXXBoolLiteralExpr,
                                    CXCursor_ParenExpr,
                                    CXCursor_UnaryOperator,
                                    CXCursor_ArraySubscriptExpr,
                                    CXCursor_BinaryOperator,
                                    CXCursor_CompoundAssignOperator,
                                    CXCursor_ConditionalOperator,
                                    CXCursor_CStyleCastExpr,
                                    CXCursor_CompoundLiteralExpr,
                                    CXCursor_InitListExpr,
                                    CXCursor_UnaryExpr};

std::vector<Cursor> parts_in_code(const Cursor& cursor) {
    if (cursor.kind() == CXCursor_VarDecl) {
        const Cursor initialiser = cursor.initialiser();
        return initialiser.is_null() ? std::vector<Cursor>() : std::vector{initialiser};
    }
    std::vector<Cursor> parts = cursor.children();
    const CXCursorKind kind = cursor.kind();
    if (kind == CXCursor_TypedefDecl || kind == CXCursor_StructDecl || kind == CXCursor_UnionDecl) return {};
    // The operand comes last. Any other child belongs to the type, as the 8 of `(int (*)[8])p` does.
    if (kind == CXCursor_CStyleCastExpr || kind == CXCursor_CompoundLiteralExpr) return {parts.back()};
    std::erase_if(parts, [](const Cursor& part) {
        return (part.kind() >= CXCursor_FirstRef && part.kind() <= CXCursor_LastRef) ||
               part.kind() >= CXCursor_FirstAttr;
    });
    return parts;
}

std::string obstacle_named(CXCursorKind kind) {
    switch (kind) {
        case CXCursor_GotoStmt:
        case CXCursor_IndirectGotoStmt:
        case CXCursor_LabelStmt: return "has a goto or a label";
        case CXCursor_AsmStmt: return "has inline assembly";
        case CXCursor_BlockExpr: return "has a block";
        case CXCursor_StmtExpr: return "has a statement expression";
        default: return std::string(unusual_syntax);
    }
}

/// libclang shows a swizzle as it shows an implicit cast. But no cast changes the number of lanes, and none
/// ends later than its operand does.
bool is_swizzle(const Syntax& node) {
    const ClangType& from = node.parts[0].type;
    const ClangType whole = from.is_pointer() && !node.is_address() ? from.inner() : from;
    if (!whole.is_vector()) return false;
    if (!node.type.is_vector()) return scalar_of(node.type) == scalar_of(whole.inner());
    const Cursor& operand = node.parts[0].cursor;
    const bool has_suffix = node.cursor.starts_where(operand) && !node.cursor.ends_where(operand);
    return scalar_of(node.type.inner()) == scalar_of(whole.inner()) &&
           (from.is_pointer() || node.type.count() != whole.count() || has_suffix);
}

std::vector<unsigned> lanes_named(std::string_view name, unsigned count) {
    std::vector<unsigned> lanes;
    const unsigned half = (count + 1) / 2;
    if (name == "lo" || name == "hi" || name == "even" || name == "odd") {
        for (unsigned i = 0; i < half; ++i) {
            lanes.push_back(name == "lo" ? i : name == "hi" ? half + i : 2 * i + (name == "odd" ? 1 : 0));
        }
    } else if (name.starts_with('s') || name.starts_with('S')) {
        for (const char digit : name.substr(1))
            lanes.push_back(digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
    } else {
        for (const char letter : name) lanes.push_back(std::string_view("xyzwrgba").find(letter) % 4);
    }
    return lanes;
}

/// Copies a function's syntax tree, and adds what libclang leaves out from `PrintedMarks`. It visits the
/// nodes in the order in which clang prints them, and each takes the next mark of its kind. If marks
/// run out or are left over, the pairing was wrong and the result is not used.
class SyntaxReader {
public:
    explicit SyntaxReader(const Cursor& function) : marks_(marks_in(function)) {}

    FunctionSyntax read_function(const Cursor& body) {
        result_.body = read(body, nullptr, 0);
        followed_ &= (libclang().tells_operators() || operators_ == marks_.operators.size()) &&
                     loops_ == marks_.loops.size();
        if (!followed_ && result_.obstacle.empty()) result_.obstacle = unusual_syntax;
        result_.lanes_known &= members_ == marks_.members.size();
        return std::move(result_);
    }

private:
    Syntax read(const Cursor& cursor, const Syntax* parent, unsigned depth) {
        Syntax node{cursor, cursor.type()};
        if (followed_ && depth >= max_syntax_depth) result_.obstacle = "is nested too deeply";
        if (followed_ && std::ranges::count(followed_kinds, node.kind()) == 0)
            result_.obstacle = obstacle_named(node.kind());
        followed_ &= result_.obstacle.empty();
        if (!followed_) return node;
        const std::vector<Cursor> parts = parts_in_code(cursor);
        const bool is_designator = node.kind() == CXCursor_UnexposedExpr && node.type.kind() == CXType_Void &&
                                   parent->kind() == CXCursor_InitListExpr;
        node.postfix = node.kind() == CXCursor_UnaryOperator && cursor.starts_where(parts[0]);
        if (node.kind() == CXCursor_ForStmt) node.loop = take(marks_.loops, loops_);
        for (size_t i = 0; i < parts.size(); ++i) {
            if (i + 1 == parts.size() && (is_designator || has_operator_before_last_part(node)))
                take_operator(node);
            node.parts.push_back(read(parts[i], &node, depth + 1));
        }
        if (node.postfix) take_operator(node);
        if (followed_ && !is_designator) finish(node);
        return node;
    }

    static bool has_operator_before_last_part(const Syntax& node) {
        const CXCursorKind kind = node.kind();
        return kind == CXCursor_BinaryOperator || kind == CXCursor_CompoundAssignOperator ||
               kind == CXCursor_VarDecl || kind == CXCursor_EnumConstantDecl ||
               (kind == CXCursor_UnaryOperator && !node.postfix);
    }

    template <typename Mark>
    static Mark take(const std::vector<Mark>& marks, size_t& next) {
        return next++ < marks.size() ? marks[next - 1] : Mark();
    }

    void take_operator(Syntax& node) {
        // A declaration and a designated initialiser are printed with `=`.
        const bool is_operator = node.cursor.is_expression() && node.kind() != CXCursor_UnexposedExpr;
        if (libclang().tells_operators()) {
            node.op = is_operator ? node.cursor.operator_spelling() : "=";
        } else if (node.kind() == CXCursor_UnaryOperator && !node.postfix && node.cursor.token() == "*") {
            node.op = "*";
        } else {
            node.op = take(marks_.operators, operators_);
        }
        // Words such as `__real` are operators too.
        followed_ &= is_operator ? !node.op.starts_with('_') : node.op == "=";
    }

    void finish(Syntax& node) {
        const size_t count = node.parts.size();
        switch (node.kind()) {
            case CXCursor_UnexposedExpr:
                followed_ &= count <= 1;
                if (count == 1 && is_swizzle(node)) take_lanes(node);
                break;
            case CXCursor_MemberRefExpr: take_member(node); break;
            case CXCursor_UnaryOperator:
                if (node.op == "&") keep_in_memory(node.parts[0]);
                break;
            case CXCursor_ArraySubscriptExpr:
                if (node.parts[0].type.is_vector()) keep_in_memory(node.parts[0]);
                break;
            case CXCursor_ForStmt:
                followed_ &= count == 1U + node.loop.start + node.loop.test + node.loop.step;
                break;
            case CXCursor_CaseStmt: followed_ &= count == 2; break;
            default: break;
        }
    }

    void take_lanes(Syntax& node) {
        const ClangType& from = node.parts[0].type;
        node.is_swizzle = true;
        node.lanes =
            lanes_named(take(marks_.members, members_), (from.is_pointer() ? from.inner() : from).count());
        result_.lanes_known &= node.lanes.size() == std::max<uint64_t>(node.type.count(), 1);
    }

    void take_member(const Syntax& node) {
        followed_ &= node.parts.size() == 1;
        if (!followed_) return;
        const std::string name = node.cursor.name();
        if (!name.empty()) result_.lanes_known &= take(marks_.members, members_) == name;
        if (node.parts[0].is_address()) return;
        // libclang leaves out the step through a nameless member.
        const std::vector<Cursor> fields = node.parts[0].type.fields();
        const bool is_direct = std::ranges::find(fields, node.cursor.referenced()) != fields.end();
        if (!is_direct || node.type.is_array() || node.parts[0].type.is_union())
            keep_in_memory(node.parts[0]);
    }

    void keep_in_memory(const Syntax& node) {
        if (node.kind() == CXCursor_DeclRefExpr) result_.in_memory.insert(node.cursor.referenced());
        const bool is_part = node.kind() == CXCursor_MemberRefExpr || node.kind() == CXCursor_UnexposedExpr;
        if (node.kind() == CXCursor_ParenExpr ||
            (is_part && !node.parts.empty() && !node.parts[0].is_address())) {
            keep_in_memory(node.parts[0]);
        }
    }

    PrintedMarks marks_;
    size_t operators_ = 0;
    size_t members_ = 0;
    size_t loops_ = 0;
    bool followed_ = true;
    FunctionSyntax result_;
};

}  // namespace

const FunctionSyntax& FunctionLibrary::find(const Cursor& function) {
    const auto [entry, added] = functions_.try_emplace(function);
    if (added && is_doubtful(function)) entry->second.obstacle = doubts_.at(function);
    if (added && !is_doubtful(function))
        entry->second = SyntaxReader(function).read_function(function.body());
    return entry->second;
}

}  // namespace clpipe::reflection
