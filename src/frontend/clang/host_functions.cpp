// Reads the functions of a C or C++ source as kernels that run on the host.

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "frontend/clang/stages.hpp"
#include "frontend/clang/type_reader.hpp"
#include "frontend/source/compile_error.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/options.hpp"

namespace clpipe::reflection {
namespace {

/// Takes only the options that can change a declaration, since libclang does not know all of GCC's.
Dialect host_dialect(const ProgramSource& source) {
    std::vector<std::string> arguments{"-x",
                                       source.language == Language::cpp ? "c++" : "c",
                                       "-resource-dir",
                                       Path(libclang().base_header).parent_path().parent_path(),
                                       "-DCLPIPE_READING",
                                       "-Wno-everything"};
    const std::vector<std::string> words = option_words({source.options, source.span});
    for (size_t i = 0; i < words.size(); ++i) {
        const std::string& word = words[i];
        if (word == "-fopenmp") arguments.emplace_back("-D_OPENMP=201511");
        if (starts_with_any(word, {"-std=", "-Werror=", "-Wno-", "-fpack-struct", "-fshort-enums",
                                   "-fsigned-char", "-funsigned-char"}))
            arguments.push_back(word);
        for (const std::string flag :
             {"-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter"}) {
            if (!word.starts_with(flag)) continue;
            const std::string operand =
                word == flag && i + 1 < words.size() ? words[++i] : word.substr(flag.size());
            // The compiler runs in that folder, but libclang would take the whole process there.
            std::error_code absent;
            const bool is_path = flag != "-U" && exists(source.folder / operand, absent);
            arguments.insert(arguments.end(), {flag, is_path ? (source.folder / operand).string() : operand});
        }
    }
    return {arguments, ""};
}

/// A header that libclang lacks or cannot read, such as GCC's omp.h, may be the cause of any other error.
void judge_host_errors(const Unit& unit, ProgramInfo& program) {
    for (const ParseError& each : unit.errors()) {
        const bool lacks_system_header = each.offset && each.diagnostic.code == "missing-include" &&
                                         unit.source().text[*each.offset] == '<';
        if (each.offset && !lacks_system_header) {
            if (program.errors.size() < max_compile_errors) program.errors.push_back(each.diagnostic);
            continue;
        }
        program.not_checked.push_back("whether the host source compiles: libclang says " +
                                      each.diagnostic.message);
        break;
    }
    program.declarations_intact = program.errors.empty();
}

/// A declaration at file scope, or inside `extern "C"` and namespaces.
struct HostDeclaration {
    Cursor cursor;
    std::vector<std::string> namespaces;
};

void add_host_declarations(const std::vector<Cursor>& cursors, const std::vector<std::string>& namespaces,
                           const Unit& unit, std::vector<HostDeclaration>& found) {
    for (const Cursor& cursor : cursors) {
        if (!unit.range(cursor)) continue;
        found.push_back({cursor, namespaces});
        std::vector<std::string> inner = namespaces;
        const CXCursorKind kind = cursor.kind();
        if (kind == CXCursor_Namespace) inner.push_back(cursor.name());
        // libclang 14 has no name for `extern "C"`.
        if (kind == CXCursor_Namespace || kind == CXCursor_LinkageSpec || kind == CXCursor_UnexposedDecl)
            add_host_declarations(cursor.children(), inner, unit, found);
    }
}

/// Only its first part is sure to be evaluated. Before libclang 17 an operator has no name, so any with
/// `&&` or `||` in its text counts.
bool is_conditional(const Cursor& code, const Unit& unit) {
    const CXCursorKind kind = code.kind();
    const auto range = kind == CXCursor_BinaryOperator ? unit.range(code) : std::nullopt;
    if (!range)
        return kind == CXCursor_IfStmt || kind == CXCursor_SwitchStmt || kind == CXCursor_ConditionalOperator;
    const std::string_view text =
        std::string_view(unit.source().text).substr(range->begin, range->end - range->begin);
    return text.find("&&") != std::string_view::npos || text.find("||") != std::string_view::npos;
}

/// The first use of `parameter` in `code` that no test can turn off. The search is over at a `return`, after
/// which nothing is sure.
Span sure_use(const Cursor& code, const Cursor& parameter, const Unit& unit, bool& is_over) {
    const CXCursorKind kind = code.kind();
    if (kind == CXCursor_DeclRefExpr && code.referenced() == parameter) return unit.span(code);
    // `sizeof` and a cast to void read nothing.
    if (kind == CXCursor_UnaryExpr || (kind == CXCursor_CStyleCastExpr && code.type().kind() == CXType_Void))
        return {};
    bool is_sure = true;
    for (const Cursor& child : code.children()) {
        if (is_over) break;
        if (Span use = sure_use(child, parameter, unit, is_over); use && is_sure) return use;
        is_sure = is_sure && !is_conditional(code, unit);
    }
    is_over = is_over || kind == CXCursor_ReturnStmt;
    return {};
}

/// What a pointer points to. The rows of `float m[n][n]` have no fixed length, so there it is `float`.
ClangType host_pointee(const ClangType& pointer) {
    const ClangType inner = pointer.inner();
    return inner.kind() == CXType_VariableArray ? host_pointee(inner) : inner;
}

bool is_host_pointer(const ClangType& type) {
    return type.is_address() || type.kind() == CXType_VariableArray;
}

Parameter read_host_parameter(const Cursor& cursor, const Cursor& function, const Unit& unit,
                              TypeReader& types) {
    const ClangType type = cursor.type();
    Parameter parameter{cursor.name(), unit.name_span(cursor), readable_spelling(type)};
    parameter.usage = {false, false};
    const bool is_pointer = is_host_pointer(type);
    const ClangType held = is_pointer ? host_pointee(type) : type;
    if (held.kind() == CXType_LValueReference || held.kind() == CXType_RValueReference ||
        held.kind() == CXType_FunctionProto || held.kind() == CXType_FunctionNoProto) {
        parameter.kind = Parameter::Kind::unsupported;
        return parameter;
    }
    parameter.type = types.read(held);
    if (!is_pointer) {
        if (!parameter.type) parameter.kind = Parameter::Kind::unsupported;
        return parameter;
    }
    parameter.kind = Parameter::Kind::pointer;
    parameter.is_restrict = type.is_restrict();
    // The qualifiers of an array's elements are kept on the array.
    const bool writes = !held.is_const() && (type.is_pointer() || !type.is_const());
    parameter.usage = {.may_read = true, .may_write = writes};
    if (writes) {
        parameter.usage.write = parameter.span;
    } else {
        bool is_over = false;
        parameter.usage.read = parameter.span;
        parameter.usage.reads_old_contents = sure_use(function.body(), cursor, unit, is_over);
    }
    return parameter;
}

std::optional<Diagnostic> obstacle_to_calling(const Cursor& function, const Span& span) {
    const auto obstacle = [&](const std::string& what, const std::string& fix) {
        return error("host-signature", span,
                     fmt::format("a step cannot run '{}', which {}", function.name(), what))
            .help(fix);
    };
    if (libclang().isInvalidDeclaration(function.raw) != 0)
        return obstacle("has a type that libclang cannot read", "give it parameters of plain C types");
    if (libclang().Cursor_getStorageClass(function.raw) == CX_SC_Static)
        return obstacle("is static", "remove `static`");
    if (take_string(libclang().Cursor_getMangling(function.raw)) != function.name())
        return obstacle("has C++ linkage", "declare it extern \"C\"");
    const ClangType result{libclang().getCursorResultType(function.raw)};
    if (result.kind() == CXType_Void || result.kind() == CXType_Int) return std::nullopt;
    return obstacle("returns " + result.spelling(),
                    "return void, or an int that is 0 for success; write any result through a pointer");
}

/// As `HostFunction::entry_point`. Types are spelt as the parameters spell them, so the compiler that builds
/// it knows how to pass each, and confirms the sizes that libclang found.
std::string entry_point_of(const HostDeclaration& function, const KernelInfo& kernel, bool is_cpp) {
    std::string body;
    std::vector<std::string> arguments;
    for (const Cursor& cursor : function.cursor.arguments()) {
        const size_t i = arguments.size();
        const Parameter& parameter = kernel.parameters[i];
        const bool is_pointer = parameter.kind == Parameter::Kind::pointer;
        const ClangType held = is_pointer ? host_pointee(cursor.type()) : cursor.type();
        // Any byte but 0 is true.
        const std::string type = fmt::format(
            "__typeof__({})", !is_pointer && held.kind() == CXType_Bool ? "unsigned char" : held.spelling());
        if (parameter.type) {
            body += fmt::format(
                "{}(sizeof({}) == {}, \"libclang finds another size for parameter {} of {}\");\n",
                is_cpp ? "static_assert" : "_Static_assert", type, parameter.type->size, i + 1, kernel.name);
        }
        if (is_pointer) {
            arguments.push_back(fmt::format("({}*)clpipe_arguments[{}]", is_cpp ? type : "void", i));
        } else {
            // The bytes need not be aligned for the type.
            body += fmt::format("struct __attribute__((__packed__)) clpipe_{} {{ {} clpipe_value; }};\n", i,
                                type);
            arguments.push_back(fmt::format("((struct clpipe_{0}*)clpipe_arguments[{0}])->clpipe_value", i));
        }
    }
    const bool is_void = ClangType{libclang().getCursorResultType(function.cursor.raw)}.kind() == CXType_Void;
    // An exception ends the process here, like any other crash, and does not unwind through the executor.
    const std::string text = fmt::format(
        "{}int {}{}(void* const* clpipe_arguments){} {{\n{}return ({})({}){};\n}}\n",
        is_cpp ? "extern \"C\" " : "", HostFunction::entry_prefix, kernel.name, is_cpp ? " noexcept" : "",
        body, kernel.name, fmt::join(arguments, ", "), is_void ? ", 0" : "");
    std::string opening;
    for (const std::string& name : function.namespaces) opening += fmt::format("namespace {} {{\n", name);
    return opening + text + std::string(function.namespaces.size(), '}') + "\n";
}

}  // namespace

ProgramInfo read_host_program(const ProgramSource& source) {
    ProgramInfo program;
    const Unit unit(source, host_dialect(source));
    judge_host_errors(unit, program);
    std::vector<HostDeclaration> declarations;
    add_host_declarations(unit.declarations(), {}, unit, declarations);
    std::vector<Cursor> cursors(declarations.size());
    std::ranges::transform(declarations, cursors.begin(), &HostDeclaration::cursor);
    TypeReader types(unit, cursors);
    const bool may_print = std::ranges::any_of(std::vector{"printf", "puts", "cout"}, [&](const char* word) {
        return source.text.find(word) != std::string::npos;
    });
    for (const HostDeclaration& each : declarations) {
        const Cursor& cursor = each.cursor;
        types.add_names(cursor, program);
        if (cursor.kind() != CXCursor_FunctionDecl || !cursor.is_definition()) continue;
        KernelInfo kernel{cursor.name(), unit.name_span(cursor)};
        for (const Cursor& parameter : cursor.arguments())
            kernel.parameters.push_back(read_host_parameter(parameter, cursor, unit, types));
        kernel.may_print = may_print;
        kernel.host = {entry_point_of(each, kernel, source.language == Language::cpp),
                       obstacle_to_calling(cursor, kernel.span)};
        program.kernels.push_back(std::move(kernel));
    }
    return program;
}

}  // namespace clpipe::reflection
