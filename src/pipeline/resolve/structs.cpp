// Types by name, declared structs, and how two layouts of one struct differ.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "pipeline/resolve/resolver.hpp"

namespace clpipe {
namespace {

/// Elements are handled a scalar at a time, so a larger one would take minutes to refuse later.
constexpr uint64_t largest_element_bytes = uint64_t{16} << 20;
/// Bounds the recursion over a type.
constexpr unsigned deepest_element = 64;

[[noreturn]] void fail_as_unknown_type(const Name& name, Resolver& resolver) {
    Diagnostic unknown = error("unknown-type", name.span, fmt::format("there is no type '{}'", name.text));
    if (const auto advice = advice_on_foreign_type(name.text)) fail(unknown.help(*advice));
    std::vector<std::string> candidates;
    for (const StructDecl& declared : resolver.document.structs) candidates.push_back(declared.name.text);
    for (const Program& program : resolver.pipeline.programs) {
        if (!program.info) continue;
        for (const auto& entry : program.info->types) candidates.push_back(entry.first);
    }
    for (std::string& builtin : builtin_type_names()) candidates.push_back(std::move(builtin));
    unknown.suggest(name.text, candidates);
    fail(unknown.remarks.empty() ? unknown.help("declare it under `structs`, or define it in a kernel source")
                                 : unknown);
}

Type named_type(Name name, Resolver& resolver) {
    for (const std::string_view keyword : {"struct ", "union "}) {
        if (name.text.starts_with(keyword)) name.text.erase(0, keyword.size());
    }
    for (const std::string_view loose : {"bool", "size_t", "ptrdiff_t", "intptr_t", "uintptr_t"}) {
        if (name.text == loose || name.text.ends_with('*')) {
            return std::make_shared<TypeInfo>(
                TypeInfo{.kind = TypeInfo::Kind::unshareable, .name = name.text});
        }
    }
    Type type = resolver.find_type(name);
    if (!type) fail_as_unknown_type(name, resolver);
    return type;
}

unsigned nesting_of(const TypeInfo& type) {
    unsigned deepest = type.element ? nesting_of(*type.element) : 0;
    for (const Field& field : type.fields) deepest = std::max(deepest, nesting_of(*field.type));
    return deepest + 1;
}

Type within_size_limit(Type type, const Span& span) {
    if (type->size > largest_element_bytes) {
        fail(error("element-too-large", span,
                   fmt::format("{} is {} bytes, but an element may have {}", type->name, type->size,
                               largest_element_bytes))
                 .help("put the large array in a buffer of its own"));
    }
    if (nesting_of(*type) <= deepest_element) return type;
    fail(error("element-too-large", span,
               fmt::format("{} has more than {} levels of structs and arrays", type->name, deepest_element))
             .help("flatten the inner structs"));
}

void require_c_identifier(const Name& name) {
    constexpr std::string_view keywords =
        " auto bool break case char const constant continue default do double else enum extern false float"
        " for generic global goto half if inline int kernel local long private read_only read_write register"
        " restrict return short signed sizeof static struct switch true typedef union unsigned void volatile"
        " while write_only ";
    if (keywords.find(" " + name.text + " ") == std::string_view::npos) return;
    fail(error("bad-name", name.span, fmt::format("'{}' is a keyword of OpenCL C", name.text))
             .help("choose another name"));
}

uint64_t resolve_alignment(const Expr& align, Resolver& resolver) {
    if (!align) return 0;
    const Int bytes = to_integer(resolver.constant(align), align->span);
    if (bytes > 0 && std::has_single_bit(static_cast<uint64_t>(bytes))) return static_cast<uint64_t>(bytes);
    fail(error("invalid-value", align->span,
               fmt::format("an alignment of {} is not a power of two", to_string(bytes)))
             .help("use 1, 2, 4, 8, 16 and so on"));
}

std::vector<std::string> layout_rows(const std::string& heading, const TypeInfo& type) {
    std::vector<std::string> rows{heading, "offset  bytes"};
    for (const Field& field : fields_with_padding(type)) {
        rows.push_back(fmt::format("{:6}  {:5}  {}", field.offset, field.type->size,
                                   field.name.empty() ? "(padding)" : field.name + ": " + field.type->name));
    }
    rows.push_back(fmt::format("{:6}  {:5}  in all", "", type.size));
    return rows;
}

std::string side_by_side(std::vector<std::string> left, std::vector<std::string> right) {
    size_t width = 0;
    for (const std::string& row : left) width = std::max(width, row.size());
    const size_t rows = std::max(left.size(), right.size());
    left.resize(rows);
    right.resize(rows);
    std::string table;
    for (size_t i = 0; i < rows; ++i) {
        table += fmt::format("\n  {:{}}  |{}{}", left[i], width, right[i].empty() ? "" : "  ", right[i]);
    }
    return table;
}

/// What differs first, where the pipeline says it, and what to do.
struct FirstDifference {
    std::string what;
    Span span;
    std::string fix;
};

FirstDifference field_difference(const Field& ours, const Field& theirs, bool packed, const char* owner) {
    if (ours.name != theirs.name) {
        return {fmt::format("it has '{}' where the {} has '{}'", ours.name, owner, theirs.name), ours.span,
                fmt::format("list the {0}'s fields in the {0}'s order", owner)};
    }
    if (!same_type(*ours.type, *theirs.type)) {
        if (ours.type->name == theirs.type->name) {
            return {fmt::format("'{}' is a {}, which differs too", ours.name, ours.type->name), ours.span,
                    "make the inner struct agree"};
        }
        return {fmt::format("'{}' is {} here and {} there", ours.name, ours.type->name, theirs.type->name),
                ours.span, fmt::format("declare it as {}", theirs.type->name)};
    }
    return {fmt::format("'{}' is at offset {} here and {} there", ours.name, ours.offset, theirs.offset),
            ours.span,
            packed ? "declare it with `packed: true`" : "give both sides the same packing and alignment"};
}

FirstDifference first_difference(const TypeInfo& ours, const TypeInfo& theirs, const char* owner) {
    const size_t shared = std::min(ours.fields.size(), theirs.fields.size());
    for (size_t i = 0; i < shared; ++i) {
        const Field& a = ours.fields[i];
        const Field& b = theirs.fields[i];
        if (a.name != b.name || a.offset != b.offset || !same_type(*a.type, *b.type)) {
            return field_difference(a, b, theirs.packed && !ours.packed, owner);
        }
    }
    if (ours.fields.size() > shared) {
        return {fmt::format("the {} has no field '{}'", owner, ours.fields[shared].name),
                ours.fields[shared].span, "remove that field"};
    }
    if (theirs.fields.size() > shared) {
        const Field& missing = theirs.fields[shared];
        return {fmt::format("it lacks the field '{}'", missing.name), ours.span,
                fmt::format("add `{}: {}`", missing.name, missing.type->name)};
    }
    return {fmt::format("it is {} bytes here and {} there", ours.size, theirs.size), ours.span,
            theirs.packed && !ours.packed
                ? "declare it with `packed: true`"
                : fmt::format("give it the {}'s alignment of {}", owner, theirs.alignment)};
}

}  // namespace

Type resolve_type(const TypeRef& type, Resolver& resolver) {
    Type resolved = named_type({resolver.constant_text(type.name).text, type.span}, resolver);
    const Shape extents = resolve_extents(type.extents, resolved->name + "[]", resolver);
    for (size_t axis = extents.size(); axis-- > 0;) resolved = array_type(resolved, extents[axis]);
    return within_size_limit(resolved, type.span);
}

void require_shareable(const Type& type, const std::string& what, const Span& span) {
    const std::optional<Field> part = unshareable_part(type);
    if (!part) return;
    const std::string& culprit = part->type->name;
    Diagnostic problem = error(
        "unshareable-type", span,
        part->name.empty() ? fmt::format("{} is of type {}, which the host cannot share", what, culprit)
                           : fmt::format("{} has the field '{}' of type {}, which the host cannot share",
                                         what, part->name, culprit));
    if (!part->name.empty() && part->span) problem.note("the field is declared here", part->span);
    if (culprit.find('*') != std::string::npos) {
        fail(problem.help("a pointer means nothing on the other side; store an index instead"));
    }
    if (culprit == "bit-field") fail(problem.help("OpenCL C has no bit-fields; use whole integers"));
    problem.help(fmt::format("its size differs between devices; use {}",
                             culprit == "bool" ? "uchar" : "a uint or a ulong"));
    if (!part->name.empty())
        problem.help(
            "to leave the kernel as it is, declare such a struct under another name, and bind "
            "`reinterpret(buffer)`");
    fail(problem);
}

Type resolve_struct(const StructDecl& declaration, Resolver& resolver) {
    if (builtin_type(declaration.name.text)) {
        fail(error("duplicate-name", declaration.name.span,
                   fmt::format("'{}' is already a type", declaration.name.text))
                 .help("give the struct another name"));
    }
    require_c_identifier(declaration.name);
    std::vector<Field> fields;
    for (const FieldDecl& field : declaration.fields) {
        resolver.diagnostics.attempt([&] {
            require_c_identifier(field.name);
            const Type type = resolve_type(field.type, resolver);
            require_shareable(type, "'" + field.name.text + "'", field.type.span);
            fields.push_back({field.name.text, type, 0, field.name.span});
        });
    }
    if (declaration.broken || fields.size() < declaration.fields.size()) throw AlreadyReported();
    const uint64_t alignment = resolve_alignment(declaration.align, resolver);
    return within_size_limit(struct_type(declaration.name, std::move(fields), declaration.packed, alignment),
                             declaration.name.span);
}

Diagnostic layout_difference(const TypeInfo& ours, const TypeInfo& theirs, bool in_host_source) {
    const char* const owner = in_host_source ? "host source" : "kernel";
    const FirstDifference first = first_difference(ours, theirs, owner);
    return error("struct-layout", first.span,
                 fmt::format("struct {} differs from the {}'s: {}", ours.name, owner, first.what))
        .note("the two layouts are" + side_by_side(layout_rows(ours.name + " in the pipeline", ours),
                                                   layout_rows(theirs.name + " in the " + owner, theirs)))
        .note(fmt::format("the {} defines it here", owner), theirs.span)
        .help(first.fix + (in_host_source
                               ? ", or let both take it from `structs` through \"clpipe/structs.h\""
                               : ", or drop the declaration and use the kernel's type by its name"));
}

}  // namespace clpipe
