#include <fmt/core.h>

#include "base/words.hpp"
#include "document/reader.hpp"

namespace clpipe {
namespace {

void read_struct_fields(const YamlNode& node, Reader& reader, StructDecl& decl) {
    if (!node.is(YamlNode::Kind::mapping)) fail_as_unexpected(node, "a mapping of fields to their types");
    if (node.entries.empty()) {
        fail(error("bad-value", node.span, fmt::format("struct '{}' has no fields", decl.name.text))
                 .help("OpenCL C needs at least one"));
    }
    reader.attempt_all(node.entries, [&](const YamlEntry& entry) {
        decl.fields.push_back({identifier_of(entry), reader.type(*entry.value)});
    });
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

void read_resource(const YamlNode& node, Reader& reader, ResourceDecl& decl) {
    Fields fields(node, decl.is_image ? format_keys().image : format_keys().buffer, reader);
    decl.like = fields.get("like", word_of);
    fields.read("type", [&](const YamlNode& value) { decl.type = reader.type(value); });
    decl.shape = fields.sizes(decl.is_image ? "size" : "shape");
    if (decl.is_image) {
        decl.order = fields.text_template("order");
        decl.kind = fields.choice<ImageKind>("kind");
        decl.over = fields.get("over", word_of);
    }
    if (decl.over && !decl.kind) decl.kind = ImageKind::image1d_buffer;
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

/// Adds a copy of `blank` to `into` for each name, even if `read` fails on it.
template <typename Decl, typename Read>
void read_each(const YamlNode& node, std::string_view plural, Reader& reader, std::vector<Decl>& into,
               const Read& read, const Decl& blank = {}) {
    for (const YamlEntry& entry : entries_of(node, fmt::format("a mapping of names to {}", plural))) {
        Decl& decl = into.emplace_back(blank);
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

DefineDecl read_define(const YamlEntry& entry, Reader& reader) {
    const YamlNode& node = *entry.value;
    // As with -DNAME, a name alone is 1.
    DefineDecl define{identifier_of(entry), constant_expr(Value::integer(1), node.span)};
    if (node.is(YamlNode::Kind::null) && node.text.empty()) return define;
    if (!node.is(YamlNode::Kind::mapping)) return {define.name, reader.value(node)};
    Fields fields(node, format_keys().text_define, reader);
    fields.need({"text", "when"}, "write {text: double} or {when: n > 0}");
    fields.read("text", [&](const YamlNode& value) {
        define.value = reader.text_template(text_of(value), value.span);
    });
    define.condition = fields.expr("when");
    if (!fields.ok()) throw AlreadyReported();
    return define;
}

std::vector<DefineDecl> read_defines(const YamlNode& node, Reader& reader) {
    std::vector<DefineDecl> defines;
    reader.attempt_all(entries_of(node, "a mapping of macro names to values"),
                       [&](const YamlEntry& entry) { defines.push_back(read_define(entry, reader)); });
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
    const std::string& text = text_of(node, "source text");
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
            fail(error("bad-value", node.span,
                       fmt::format("expected the name of a file, but this is {}",
                                   program.is_host ? "C" : "OpenCL C"))
                     .help("put the text under `code:`"));
        }
        return program.sources.push_back(reader.text_template(node));
    }
    Fields fields(node, format_keys().program, reader);
    fields.need({"source", "code"}, "name a file with `source`, or give the text under `code: |`");
    program.name = fields.get("name", word_of);
    fields.read("source", [&](const YamlNode& value) {
        program.sources = read_templates(value, reader);
        if (program.sources.empty())
            fail(error("bad-value", value.span, "`source` names no file").help("list at least one"));
    });
    program.code = fields.get("code", read_code);
    fields.read("defines", [&](const YamlNode& value) { program.defines = read_defines(value, reader); });
    fields.read("include", [&](const YamlNode& value) { program.includes = read_templates(value, reader); });
    fields.read("options", [&](const YamlNode& value) { program.options = read_options(value, reader); });
    program.standard = fields.text_template("std");
    if (!fields.ok()) throw AlreadyReported();
}

std::vector<DeviceDecl> read_devices(const YamlNode& node, Reader& reader) {
    const auto entries = entries_of(node, "a mapping from names to choices, such as {left: 0, right: gpu}");
    if (entries.size() > most_devices) {
        fail(error("bad-value", entries[most_devices].key->span,
                   fmt::format("a pipeline may have at most {} devices", most_devices))
                 .help("give the others a pipeline of their own"));
    }
    std::vector<DeviceDecl> devices;
    reader.attempt_all(entries, [&](const YamlEntry& entry) {
        constexpr std::string_view wanted = "an index, a type such as gpu, or part of a device's name";
        if (trimmed(text_of(*entry.value, wanted)).empty()) fail_as_unexpected(*entry.value, wanted);
        devices.push_back({identifier_of(entry), word_of(*entry.value)});
    });
    return devices;
}

}  // namespace

void read_declarations(std::string_view key, const YamlNode& node, Reader& reader, Document& document) {
    if (key == "params") {
        document.params = read_params(node, reader);
    } else if (key == "let") {
        document.lets = reader.named_values(node);
    } else if (key == "devices") {
        document.devices = read_devices(node, reader);
    } else if (key == "structs") {
        read_each(node, key, reader, document.structs, read_struct);
    } else if (key == "buffers" || key == "images") {
        check_indentation(node, key == "images" ? format_keys().image : format_keys().buffer);
        read_each(node, key, reader, document.resources, read_resource, {.is_image = key == "images"});
    } else if (key == "samplers") {
        check_indentation(node, format_keys().sampler);
        read_each(node, key, reader, document.samplers, read_sampler);
    } else if (key == "kernels" || key == "host") {
        for (const YamlNode* item : one_or_more(node)) {
            ProgramDecl& program =
                document.programs.emplace_back(ProgramDecl{.span = item->span, .is_host = key == "host"});
            program.broken = !reader.attempt([&] { read_program(*item, reader, program); });
        }
    }
}

}  // namespace clpipe
