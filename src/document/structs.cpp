#include <fmt/core.h>

#include "document/sections.hpp"

namespace clpipe {
namespace {

void read_struct_fields(const YamlNode& node, Reader& reader, StructDecl& decl) {
    if (!node.is(YamlNode::Kind::mapping)) fail_as_unexpected(node, "a mapping of fields to their types");
    if (node.entries.empty()) {
        fail(error("bad-value", node.span, fmt::format("struct '{}' has no fields", decl.name.text))
                 .help("OpenCL C needs at least one"));
    }
    for (const YamlEntry& entry : node.entries) {
        reader.attempt([&] {
            decl.fields.push_back(
                {identifier_of({entry.key->text, entry.key->span}), reader.type(*entry.value)});
        });
    }
    if (decl.fields.size() != node.entries.size()) throw AlreadyReported();
}

/// A struct may have a field called `fields` or `packed`, but its value is then a type.
bool is_long_form(const YamlNode& node) {
    const YamlNode* fields = node.find("fields");
    const YamlNode* packed = node.find("packed");
    return (fields != nullptr && !fields->is(YamlNode::Kind::scalar)) ||
           (packed != nullptr && (packed->text == "true" || packed->text == "false"));
}

void read_struct(const YamlNode& node, Reader& reader, StructDecl& decl) {
    if (!is_long_form(node)) return read_struct_fields(node, reader, decl);
    Fields fields(node, format_keys().long_struct, reader);
    fields.need({"fields"}, "write {packed: true, fields: {a: char, b: int}}");
    fields.read("fields", [&](const YamlNode& value) { read_struct_fields(value, reader, decl); });
    fields.read("packed", [&](const YamlNode& value) { decl.packed = boolean_of(value); });
    decl.align = fields.expr("align");
    if (!fields.ok()) throw AlreadyReported();
}

}  // namespace

std::vector<StructDecl> read_structs(const YamlNode& node, Reader& reader) {
    std::vector<StructDecl> structs;
    for (const YamlEntry& entry : entries_of(node, "a mapping of names to structs")) {
        StructDecl& decl = structs.emplace_back();
        decl.name = {entry.key->text, entry.key->span};
        decl.broken = !reader.attempt([&] {
            identifier_of(decl.name);
            read_struct(*entry.value, reader, decl);
        });
    }
    return structs;
}

}  // namespace clpipe
