#include "document/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/words.hpp"

namespace clpipe {
namespace {

std::vector<std::string> key_names(const KeySet& keys) {
    std::vector<std::string> names;
    for (const KeySpec& key : keys.keys) {
        if (!key.name.starts_with('$')) names.emplace_back(key.name);
    }
    return names;
}

std::string quoted_keys(std::initializer_list<std::string_view> keys, std::string_view conjunction) {
    std::vector<std::string> names;
    for (const std::string_view key : keys) names.push_back(fmt::format("`{}`", key));
    return listing(names, conjunction);
}

Diagnostic both_keys(const YamlNode& first, const YamlNode& second) {
    return error("conflicting-keys", second.span,
                 fmt::format("`{}` and `{}` cannot be used together", first.text, second.text))
        .note(fmt::format("`{}` is here", first.text), first.span);
}

/// The kinds of step that do have `key`.
std::vector<std::string> steps_with_key(std::string_view key) {
    std::vector<std::string> names;
    for (const KeySet& step : format_keys().steps) {
        if (step.find(key) != nullptr) names.push_back(fmt::format("`{}`", step.name));
    }
    return names;
}

}  // namespace

const KeySpec* intended_key(std::string_view word, const KeySet& keys) {
    std::string plain = lower_case(word);
    std::ranges::replace(plain, '-', '_');
    for (const KeySpec& key : keys.keys) {
        const std::vector<std::string_view> synonyms = split(key.synonyms, ' ');
        if (!plain.empty() && std::ranges::find(synonyms, plain) != synonyms.end()) return &key;
    }
    const auto match = nearest(word, key_names(keys));
    return match ? keys.find(*match) : nullptr;
}

Diagnostic unknown_key(const YamlEntry& entry, const KeySet& keys) {
    const std::string& word = entry.key->text;
    Diagnostic problem =
        error("unknown-key", entry.key->span, fmt::format("{} has no key '{}'", keys.noun, word));
    if (std::ranges::any_of(word, [](unsigned char c) { return c >= 0x80; })) {
        return problem.help(
            "it holds a character that is not ASCII, perhaps a pasted non-breaking space; type it again");
    }
    if (word.find(':') != std::string::npos) return problem.help("YAML needs a space after each colon");
    if (const KeySpec* key = intended_key(word, keys))
        return problem.help(fmt::format("did you mean '{}'?", key->name));
    if (lacks_colon(entry)) {
        return problem.help(
            "a comma ends a value inside {...}; put a list in brackets, and text with a comma in quotes");
    }
    if (const auto steps = steps_with_key(word); keys.find("after") != nullptr && !steps.empty()) {
        problem.note(fmt::format("it is a key of {} steps", listing(steps)));
    }
    return problem.help("its keys are " + listing(key_names(keys)));
}

const KeySet* kind_by_leading_key(const YamlNode& node, std::span<const KeySet> kinds) {
    const KeySet* found = nullptr;
    const YamlNode* found_key = nullptr;
    for (const YamlEntry& entry : node.entries) {
        const auto kind =
            std::ranges::find_if(kinds, [&](const KeySet& each) { return each.name == entry.key->text; });
        // `do` leads a step of its own, but is also a key of `for`.
        if (kind == kinds.end() || (found != nullptr && found->find(kind->name) != nullptr)) continue;
        if (found != nullptr && kind->find(found->name) == nullptr) {
            fail(both_keys(*found_key, *entry.key)
                     .help(kind->find("after") != nullptr ? "start each step with its own `- `"
                                                          : "keep one of the two"));
        }
        found = &*kind;
        found_key = entry.key;
    }
    return found;
}

void report_no_leading_key(const YamlNode& node, std::span<const KeySet> kinds, std::string_view noun,
                           Reader& reader) {
    KeySet leading{"", noun, {}};
    for (const KeySet& kind : kinds) leading.keys.push_back(kind.keys[0]);
    for (const YamlEntry& entry : node.entries) {
        const std::string& key = entry.key->text;
        if (const size_t space = key.find(' ');
            space != std::string::npos && leading.find(key.substr(0, space)) != nullptr) {
            return reader.report(
                error("unknown-key", entry.key->span, fmt::format("{} has no key '{}'", noun, key))
                    .help(fmt::format("put the colon after the first word: `{}:{}`", key.substr(0, space),
                                      key.substr(space))));
        }
        const bool is_known = std::ranges::any_of(
            kinds, [&](const KeySet& kind) { return kind.find(entry.key->text) != nullptr; });
        const bool is_explained = entry.key->text.find(':') != std::string::npos ||
                                  intended_key(entry.key->text, leading) != nullptr;
        if (!is_known && is_explained) return reader.report(unknown_key(entry, leading));
    }
    Diagnostic problem =
        error("missing-key", node.span,
              fmt::format("{} needs one of the keys {}", noun, listing(key_names(leading), "or")));
    reader.report(problem.help(
        leading.find("fields") != nullptr
            ? "give a struct's fields as {fields: {mass: 1}}, or list whole elements as [{mass: 1}]"
            : "if these keys belong to the step above, remove the `- ` before them"));
}

Fields::Fields(const YamlNode& node, const KeySet& keys, Reader& reader)
    : node_(node), keys_(keys), reader_(reader) {
    if (!node.is(YamlNode::Kind::mapping))
        fail_as_unexpected(
            node, fmt::format("{} as a mapping with keys such as `{}`", keys.noun, keys.keys[0].name));
    for (const YamlEntry& entry : node.entries) {
        if (keys.find(entry.key->text) != nullptr) continue;
        reader.report(unknown_key(entry, keys));
        has_unknown_keys_ = true;
        ok_ = false;
    }
}

const YamlNode* Fields::find(std::string_view key) const {
    if (keys_.find(key) == nullptr) throw std::logic_error(fmt::format("the key table lacks '{}'", key));
    return node_.find(key);
}

size_t Fields::choice_of(const YamlNode& value, const KeySpec& key) {
    const std::vector<std::string_view> choices = split(key.choices, ' ');
    const std::vector<std::string> names(choices.begin(), choices.end());
    const auto found = std::ranges::find(choices, lower_case(text_of(value, listing(names, "or"))));
    if (found != choices.end()) return found - choices.begin();
    fail(error("bad-value", value.span, fmt::format("`{}` cannot be '{}'", key.name, value.text))
             .suggest(value.text, names));
}

void Fields::need(std::initializer_list<std::string_view> keys, std::string_view advice) {
    if (has_unknown_keys_ ||
        std::ranges::any_of(keys, [&](std::string_view key) { return find(key) != nullptr; }))
        return;
    const Span& place = node_.entries.empty() ? node_.span : node_.entries[0].key->span;
    reader_.report(
        error("missing-key", place, fmt::format("{} needs {}", keys_.noun, quoted_keys(keys, "or")))
            .help(std::string(advice)));
    ok_ = false;
}

void Fields::at_most_one(std::initializer_list<std::string_view> keys) {
    const YamlNode* first = nullptr;
    for (const YamlEntry& entry : node_.entries) {
        if (std::ranges::find(keys, entry.key->text) == keys.end()) continue;
        if (first != nullptr) {
            reader_.report(
                both_keys(*first, *entry.key).help(fmt::format("keep one of {}", quoted_keys(keys, "and"))));
            ok_ = false;
        }
        first = entry.key;
    }
}

}  // namespace clpipe
