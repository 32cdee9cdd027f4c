#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace clpipe {

/// One key of the format. The parser and the JSON Schema are both fed from these tables.
struct KeySpec {
    std::string_view name;
    /// The definition in the schema that its value follows. Empty when it has `choices`.
    std::string_view form;
    std::string_view description;
    /// What people write by mistake, separated by spaces.
    std::string_view synonyms = {};
    /// The words that its value may be, in the order of their enumeration, separated by spaces.
    std::string_view choices = {};
};

/// The keys of one kind of mapping.
struct KeySet {
    /// Its definition in the schema. A step or a form of data is named by its leading key.
    std::string_view name;
    /// As messages call it: "a buffer".
    std::string_view noun;
    std::vector<KeySpec> keys;

    /// Null when there is none.
    const KeySpec* find(std::string_view key) const;
};

struct FormatKeys {
    KeySet pipeline;
    KeySet long_struct;
    KeySet program;
    KeySet text_define;
    KeySet buffer;
    KeySet image;
    KeySet sampler;
    KeySet test_case;
    KeySet tune;
    /// The first key of each is its leading one.
    std::vector<KeySet> data;
    std::vector<KeySet> steps;
};

const FormatKeys& format_keys();

}  // namespace clpipe
