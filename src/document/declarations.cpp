#include <fmt/core.h>

#include "document/reader.hpp"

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

std::vector<Template> read_templates(const YamlNode& node, Reader& reader) {
    std::vector<Template> templates;
    for (const YamlNode* item : one_or_more(node)) templates.push_back(reader.text_template(*item));
    return templates;
}

std::variant<Expr, Template> define_value(const YamlNode& node, Reader& reader) {
    // As with -DNAME, a name alone is 1.
    if (node.is(YamlNode::Kind::null) && node.text.empty())
        return constant_expr(Value::integer(1), node.span);
    if (!node.is(YamlNode::Kind::mapping)) return reader.value(node);
    Fields fields(node, format_keys().text_define, reader);
    fields.need({"text"}, "write {text: double}");
    Template text;
    fields.read("text",
                [&](const YamlNode& value) { text = reader.text_template(text_of(value), value.span); });
    if (!fields.ok()) throw AlreadyReported();
    return text;
}

std::vector<DefineDecl> read_defines(const YamlNode& node, Reader& reader) {
    std::vector<DefineDecl> defines;
    for (const YamlEntry& entry : entries_of(node, "a mapping of macro names to values")) {
        reader.attempt([&] {
            defines.push_back(
                {identifier_of({entry.key->text, entry.key->span}), define_value(*entry.value, reader)});
        });
    }
    if (defines.size() != node.entries.size()) throw AlreadyReported();
    return defines;
}

Template read_options(const YamlNode& node, Reader& reader) {
    Template joined{{}, node.span};
    for (const YamlNode* item : one_or_more(node)) {
        Template option = reader.text_template(text_of(*item), item->span);
        if (!joined.parts.empty()) option.parts[0].literal.insert(0, " ");
        joined.parts.insert(joined.parts.end(), option.parts.begin(), option.parts.end());
    }
    return joined;
}

InlineCode read_code(const YamlNode& node) {
    const std::string& text = text_of(node, "OpenCL C text");
    const std::string_view written =
        std::string_view(node.span.file->text()).substr(node.span.offset, node.span.length);
    // Joined lines would let a comment or a directive swallow the code after it, with no error.
    const bool needs_lines = text.find("//") != std::string::npos || text.find('#') != std::string::npos;
    const bool is_harmed =
        node.style == YamlNode::Style::plain || (node.style == YamlNode::Style::folded_block && needs_lines);
    if (is_harmed && written.find('\n') != std::string_view::npos) {
        fail(error("bad-value", node.span, "YAML joins the lines of this code into one")
                 .help("write `code: |`, which keeps them apart"));
    }
    return {text, node.span, node.style == YamlNode::Style::literal_block};
}

void read_program(const YamlNode& node, Reader& reader, ProgramDecl& program) {
    if (node.is(YamlNode::Kind::scalar)) {
        if (node.text.find("void ") != std::string::npos) {
            fail(error("bad-value", node.span, "expected the name of a file, but this is OpenCL C")
                     .help("put the text under `code:`"));
        }
        return program.sources.push_back(reader.text_template(node));
    }
    Fields fields(node, format_keys().program, reader);
    fields.need({"source", "code"}, "name a file with `source`, or give the text under `code: |`");
    fields.read("name", [&](const YamlNode& value) { program.name = word_of(value); });
    fields.read("source", [&](const YamlNode& value) {
        program.sources = read_templates(value, reader);
        if (program.sources.empty())
            fail(error("bad-value", value.span, "`source` names no file").help("list at least one"));
    });
    fields.read("code", [&](const YamlNode& value) { program.code = read_code(value); });
    fields.read("defines", [&](const YamlNode& value) { program.defines = read_defines(value, reader); });
    fields.read("include", [&](const YamlNode& value) { program.includes = read_templates(value, reader); });
    fields.read("options", [&](const YamlNode& value) { program.options = read_options(value, reader); });
    program.standard = fields.text_template("std");
    if (!fields.ok()) throw AlreadyReported();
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

std::vector<ProgramDecl> read_programs(const YamlNode& node, Reader& reader) {
    std::vector<ProgramDecl> programs;
    for (const YamlNode* item : one_or_more(node)) {
        ProgramDecl& program = programs.emplace_back();
        program.span = item->span;
        program.broken = !reader.attempt([&] { read_program(*item, reader, program); });
    }
    return programs;
}

}  // namespace clpipe
