#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "frontend/program_source.hpp"

namespace clpipe {
namespace {

const TypeInfo& without_extents(const TypeInfo& type) {
    return type.kind == TypeInfo::Kind::array ? without_extents(*type.element) : type;
}

std::string field_declaration(const Field& field) {
    std::string text = without_extents(*field.type).name + " " + field.name;
    for (const TypeInfo* type = field.type.get(); type->kind == TypeInfo::Kind::array;
         type = type->element.get()) {
        text += fmt::format("[{}]", type->count);
    }
    return text;
}

std::string layout_attributes(const TypeInfo& type) {
    uint64_t natural = 1;
    for (const Field& field : type.fields)
        natural = std::max(natural, type.packed ? 1 : field.type->alignment);
    std::string text = type.packed ? "__attribute__((packed)) " : "";
    if (type.alignment > natural) text += fmt::format("__attribute__((aligned({}))) ", type.alignment);
    return text;
}

void add_line(StructsHeader& header, const std::string& line, const Span& made_from) {
    header.text += line + "\n";
    header.made_from.push_back(made_from);
}

/// Adds `type` after the structs that it contains, and takes each off `pending`.
void add_definition(const TypeInfo& type, std::set<std::string>& pending, StructsHeader& header) {
    if (pending.erase(type.name) == 0) return;
    for (const Field& field : type.fields) add_definition(without_extents(*field.type), pending, header);
    add_line(header, fmt::format("typedef struct {}{} {{", layout_attributes(type), type.name), type.span);
    for (const Field& field : type.fields)
        add_line(header, fmt::format("    {};", field_declaration(field)), field.span);
    add_line(header, fmt::format("}} {};", type.name), type.span);
}

/// GCC's vectors have no `.x`, so these are unions with the size and alignment that OpenCL C gives them.
std::string host_vector(const TypeInfo& vector) {
    const std::string& lane = vector.element->name;
    std::string named;
    std::string numbered;
    for (uint64_t i = 0; i < vector.count; ++i) {
        if (i < 4) named += fmt::format(" {} {};", lane, "xyzw"[i]);
        numbered += fmt::format(" {} s{:x};", lane, i);
    }
    return fmt::format(
        "__extension__ typedef union __attribute__((aligned({0}))) {{ {1} s[{2}]; struct {{{3} }}; struct "
        "{{{4} }}; }} "
        "{5};",
        vector.size, lane, vector.count, named, numbered, vector.name);
}

void add_opencl_types(StructsHeader& header) {
    // libclang 14 has no _Float16, but must accept the arithmetic of a compiler that has. With no such type,
    // a struct keeps the bits from being taken for a number.
    for (const char* line :
         {"typedef unsigned char uchar;", "typedef unsigned short ushort;", "typedef unsigned int uint;",
          "typedef unsigned long ulong;", "#if defined CLPIPE_READING", "typedef ushort half;",
          "#elif defined __FLT16_MAX__", "__extension__ typedef _Float16 half;", "#else",
          "typedef struct { ushort bits; } half;", "#endif"})
        add_line(header, line, {});
    for (const std::string& name : builtin_type_names()) {
        const Type type = builtin_type(name);
        if (type->kind == TypeInfo::Kind::vector) add_line(header, host_vector(*type), {});
    }
}

}  // namespace

StructsHeader structs_header(const std::vector<Type>& structs, bool for_host) {
    std::set<std::string> pending;
    for (const Type& type : structs) pending.insert(type->name);
    StructsHeader header;
    add_line(header, "#pragma once", {});
    if (for_host) add_opencl_types(header);
    for (const Type& type : structs) add_definition(*type, pending, header);
    return header;
}

}  // namespace clpipe
