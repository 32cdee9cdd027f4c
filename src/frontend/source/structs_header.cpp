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

}  // namespace

StructsHeader structs_header(const std::vector<Type>& structs) {
    std::set<std::string> pending;
    for (const Type& type : structs) pending.insert(type->name);
    StructsHeader header;
    add_line(header, "#pragma once", {});
    for (const Type& type : structs) add_definition(*type, pending, header);
    return header;
}

}  // namespace clpipe
