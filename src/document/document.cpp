#include "document/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/words.hpp"
#include "document/reader.hpp"

namespace clpipe {
namespace {

/// Before any other key, because a newer format's keys would only give misleading errors.
void check_version(const YamlNode& root) {
    const YamlNode* version = root.find("clpipe");
    if (version == nullptr || text_of(*version, "the version 1") == "1" || version->text == "1.0") return;
    fail(error("unsupported-version", version->span,
               fmt::format("this pipeline is in format {}, but this clpipe reads format 1", version->text))
             .help("update clpipe, or write `clpipe: 1`"));
}

std::vector<Condition> read_conditions(const YamlNode& node, Reader& reader) {
    std::vector<Condition> conditions;
    for (const YamlNode* item : one_or_more(node)) {
        reader.attempt([&] { conditions.push_back({reader.expr(*item), written_text(*item)}); });
    }
    return conditions;
}

/// The keys that declare nothing, so that a mistake in one affects nothing else.
void read_setting(const KeySpec& key, const YamlNode& value, Reader& reader, Document& document) {
    if (key.name == "name") document.name = reader.text_template(value);
    if (key.name == "description" && !value.is(YamlNode::Kind::null)) document.description = text_of(value);
    if (key.name == "require") document.requirements = read_conditions(value, reader);
    if (key.name == "constraints") document.constraints = read_conditions(value, reader);
    if (key.name == "order") document.order = static_cast<Order>(Fields::choice_of(value, key));
    if (key.name == "allow") document.allow = reader.words(value);
    if (key.name == "timeout") document.timeout = reader.expr(value);
    if (key.name == "specialize") document.specialize = boolean_of(value);
    if (key.name == "steps") document.steps = read_steps(value, reader);
}

/// The section that a misspelt key stands for, so that its contents are checked in the same pass.
const KeySpec* key_to_recover(const YamlNode& root, const YamlEntry& entry,
                              std::vector<const KeySpec*>& recovered) {
    const KeySpec* key = intended_key(entry.key->text, format_keys().pipeline);
    if (key == nullptr || root.find(key->name) != nullptr ||
        !nearest(entry.key->text, {std::string(key->name)}))
        return nullptr;
    if (std::ranges::find(recovered, key) != recovered.end()) return nullptr;
    return recovered.emplace_back(key);
}

/// False when declarations were lost, so that resolving would report every use of them.
bool read_sections(const YamlNode& root, Reader& reader, Document& document) {
    const KeySet& keys = format_keys().pipeline;
    std::vector<const KeySpec*> recovered;
    bool complete = true;
    std::map<std::string_view, const YamlNode*> sections;
    for (const YamlEntry& entry : root.entries) {
        if (entry.key->text.starts_with("x-")) continue;
        const KeySpec* key = keys.find(entry.key->text);
        if (key == nullptr) {
            reader.report(unknown_key(entry, keys));
            key = key_to_recover(root, entry, recovered);
            complete = complete && (key != nullptr || entry.value->is(YamlNode::Kind::scalar));
            if (key == nullptr) continue;
        }
        reader.attempt([&] { read_setting(*key, *entry.value, reader, document); });
        complete &= reader.attempt([&] { read_declarations(key->name, *entry.value, reader, document); });
        sections[key->name] = entry.value;
    }
    // These two use the params, lets and steps, wherever those are written.
    if (const YamlNode* cases = sections["cases"])
        reader.attempt([&] { document.cases = read_cases(*cases, reader, document); });
    if (const YamlNode* tune = sections["tune"])
        reader.attempt([&] { document.tune = read_tune(*tune, reader, document); });
    return complete;
}

const YamlNode& root_mapping(const YamlTree& tree, const SourcePtr& source) {
    const YamlNode* root = tree.root;
    if (root != nullptr && !root->entries.empty()) return *root;
    const bool is_empty = root == nullptr || root->is(YamlNode::Kind::mapping);
    fail(error("not-a-pipeline", root != nullptr ? root->span.part(0, 1) : Span{source, 0, 0},
               is_empty ? "this file holds no pipeline"
                        : "a pipeline is a mapping with keys such as kernels, buffers and steps")
             .help("`clpipe init kernel.cl` prints one to start from"));
}

std::optional<Document> read_document(const Path& path, std::string text, Diagnostics& diagnostics) {
    Document document;
    document.path = path;
    document.source = yaml_source(path.string(), std::move(text));
    if (path.extension() == ".cl") {
        fail(
            error("not-a-pipeline", {}, fmt::format("'{}' is a kernel source, not a pipeline", path.string()))
                .help(fmt::format("`clpipe init {}` prints a pipeline for it", path.string())));
    }
    const YamlTree tree = read_yaml(document.source, diagnostics);
    const YamlNode& root = root_mapping(tree, document.source);
    check_version(root);
    Reader reader(diagnostics);
    reader.has_host_functions = root.find("host") != nullptr;
    if (!read_sections(root, reader, document)) return std::nullopt;
    return document;
}

}  // namespace

const Param* find_param(const std::vector<Param>& params, std::string_view name) {
    const auto found =
        std::ranges::find_if(params, [&](const Param& each) { return each.name.text == name; });
    return found != params.end() ? &*found : nullptr;
}

std::optional<Document> parse_document(const Path& path, std::string text, Diagnostics& diagnostics) {
    std::optional<Document> document;
    try {
        diagnostics.attempt([&] { document = read_document(path, std::move(text), diagnostics); });
    } catch (const LimitPassed& passed) {
        diagnostics.add(
            error("document-too-large", passed.span,
                  fmt::format("the pipeline has more than the limit of {} {}", passed.limit, passed.what))
                .help(std::string(passed.advice)));
    }
    return document;
}

std::optional<Document> load_document(const Path& path, Diagnostics& diagnostics) {
    std::string text;
    if (!diagnostics.attempt([&] { text = read_file(path, {}, max_document_bytes); })) return std::nullopt;
    return parse_document(path, std::move(text), diagnostics);
}

}  // namespace clpipe
