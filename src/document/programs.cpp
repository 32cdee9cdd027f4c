#include "document/sections.hpp"

namespace clpipe {
namespace {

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
