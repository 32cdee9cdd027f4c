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

template <bool is_image>
void read_resource(const YamlNode& node, Reader& reader, ResourceDecl& decl) {
    Fields fields(node, is_image ? format_keys().image : format_keys().buffer, reader);
    fields.read("like", [&](const YamlNode& value) { decl.like = word_of(value); });
    fields.read("type", [&](const YamlNode& value) { decl.type = reader.type(value); });
    decl.shape = fields.sizes(is_image ? "size" : "shape");
    if (is_image) {
        decl.order = fields.text_template("order");
        decl.kind = fields.choice<ImageKind>("kind");
    }
    fields.read("init", [&](const YamlNode& value) { decl.init = read_data(value, reader); });
    decl.access = fields.choice<Access>("access").value_or(decl.access);
    if (const YamlNode* access = fields.find("access")) decl.access_span = access->span;
    if (!fields.ok()) throw AlreadyReported();
}

void read_sampler(const YamlNode& node, Reader& reader, SamplerDecl& decl) {
    SamplerInfo& info = decl.info;
    Fields fields(node, format_keys().sampler, reader);
    fields.read("normalized", [&](const YamlNode& value) { info.normalized = boolean_of(value); });
    info.addressing = fields.choice<Addressing>("addressing").value_or(info.addressing);
    info.filter = fields.choice<Filter>("filter").value_or(info.filter);
    if (!fields.ok()) throw AlreadyReported();
}

/// A key that is not indented below its declaration would be read as a declaration of its own.
void check_indentation(const YamlNode& section, const KeySet& keys) {
    for (const YamlEntry& entry : section.entries) {
        if (!entry.value->is(YamlNode::Kind::scalar) || keys.find(entry.key->text) == nullptr) continue;
        fail(error("bad-value", entry.key->span,
                   fmt::format("`{}` is a key of {}, but it stands where a name should", entry.key->text,
                               keys.noun))
                 .help("indent it further than the name that it belongs to"));
    }
}

/// Adds a declaration to `into` for each name, even if `read` fails on it.
template <typename Decl, typename Read>
void read_each(const YamlNode& node, std::string_view plural, Reader& reader, std::vector<Decl>& into,
               const Read& read) {
    for (const YamlEntry& entry : entries_of(node, fmt::format("a mapping of names to {}", plural))) {
        Decl& decl = into.emplace_back();
        decl.name = {entry.key->text, entry.key->span};
        decl.broken = !reader.attempt([&] {
            identifier_of(decl.name);
            read(*entry.value, reader, decl);
        });
    }
}

}  // namespace

void read_structs(const YamlNode& node, Reader& reader, std::vector<StructDecl>& into) {
    read_each(node, "structs", reader, into, read_struct);
}

void read_resources(const YamlNode& node, bool are_images, Reader& reader, std::vector<ResourceDecl>& into) {
    check_indentation(node, are_images ? format_keys().image : format_keys().buffer);
    const size_t first = into.size();
    read_each(node, are_images ? "images" : "buffers", reader, into,
              are_images ? read_resource<true> : read_resource<false>);
    for (ResourceDecl& decl : std::span(into).subspan(first)) decl.is_image = are_images;
}

void read_samplers(const YamlNode& node, Reader& reader, std::vector<SamplerDecl>& into) {
    check_indentation(node, format_keys().sampler);
    read_each(node, "samplers", reader, into, read_sampler);
}

}  // namespace clpipe
