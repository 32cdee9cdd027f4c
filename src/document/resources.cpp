#include <fmt/core.h>

#include "document/sections.hpp"

namespace clpipe {
namespace {

void read_resource(const YamlNode& node, Reader& reader, ResourceDecl& decl) {
    Fields fields(node, decl.is_image ? format_keys().image : format_keys().buffer, reader);
    fields.read("like", [&](const YamlNode& value) { decl.like = word_of(value); });
    fields.read("type", [&](const YamlNode& value) { decl.type = reader.type(value); });
    decl.shape = fields.sizes(decl.is_image ? "size" : "shape");
    if (decl.is_image) {
        decl.order = fields.text_template("order");
        decl.kind = fields.choice<ImageKind>("kind");
    }
    fields.read("init", [&](const YamlNode& value) { decl.init = read_data(value, reader); });
    decl.access = fields.choice<Access>("access").value_or(decl.access);
    if (const YamlNode* access = fields.find("access")) decl.access_span = access->span;
    if (!fields.ok()) throw AlreadyReported();
}

void read_sampler(const YamlNode& node, Reader& reader, SamplerInfo& info) {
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

}  // namespace

void read_resources(const YamlNode& node, bool are_images, Reader& reader, std::vector<ResourceDecl>& into) {
    check_indentation(node, are_images ? format_keys().image : format_keys().buffer);
    for (const YamlEntry& entry :
         entries_of(node, are_images ? "a mapping of names to images" : "a mapping of names to buffers")) {
        ResourceDecl& decl = into.emplace_back();
        decl.name = {entry.key->text, entry.key->span};
        decl.is_image = are_images;
        decl.broken = !reader.attempt([&] {
            identifier_of(decl.name);
            read_resource(*entry.value, reader, decl);
        });
    }
}

std::vector<SamplerDecl> read_samplers(const YamlNode& node, Reader& reader) {
    check_indentation(node, format_keys().sampler);
    std::vector<SamplerDecl> samplers;
    for (const YamlEntry& entry : entries_of(node, "a mapping of names to samplers")) {
        SamplerDecl& decl = samplers.emplace_back();
        decl.name = {entry.key->text, entry.key->span};
        decl.broken = !reader.attempt([&] {
            identifier_of(decl.name);
            read_sampler(*entry.value, reader, decl.info);
        });
    }
    return samplers;
}

}  // namespace clpipe
