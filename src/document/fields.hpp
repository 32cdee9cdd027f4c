#pragma once

#include <initializer_list>
#include <string_view>

#include "document/keys.hpp"
#include "document/reader.hpp"

namespace clpipe {

/// The key of `keys` that `word` is a synonym of or a slip for; null when there is none.
const KeySpec* intended_key(std::string_view word, const KeySet& keys);

Diagnostic unknown_key(const YamlEntry& entry, const KeySet& keys);

/// Of several kinds of mapping, the one whose leading key `node` has; null when it has none.
/// Fails when it has the leading keys of two.
const KeySet* kind_by_leading_key(const YamlNode& node, std::span<const KeySet> kinds);

/// Reports the keys of `node` that none of `kinds` has, or else that a leading key is missing.
void report_no_leading_key(const YamlNode& node, std::span<const KeySet> kinds, std::string_view noun,
                           Reader& reader);

/// The values of one mapping. Each is read on its own, so that every mistake in it is reported.
class Fields {
public:
    /// Reports unknown keys. Fails when `node` is no mapping.
    Fields(const YamlNode& node, const KeySet& keys, Reader& reader);

    /// Calls `use` with the value of `key`, if there is one.
    template <typename Use>
    void read(std::string_view key, const Use& use) {
        if (const YamlNode* value = find(key)) ok_ &= reader_.attempt([&] { use(*value); });
    }
    /// Null when absent or wrong.
    Expr expr(std::string_view key);
    std::optional<Template> text_template(std::string_view key);
    Sizes sizes(std::string_view key);

    /// The position of the value among the key's choices.
    template <typename Enum>
    std::optional<Enum> choice(std::string_view key) {
        std::optional<Enum> chosen;
        read(key,
             [&](const YamlNode& value) { chosen = static_cast<Enum>(choice_of(value, *keys_.find(key))); });
        return chosen;
    }

    /// Reports it when none of `keys` is there.
    void need(std::initializer_list<std::string_view> keys, std::string_view advice);
    /// Reports it when more than one of `keys` is there.
    void at_most_one(std::initializer_list<std::string_view> keys);

    /// Null when absent.
    const YamlNode* find(std::string_view key) const;
    /// No error so far.
    bool ok() const { return ok_; }

    static size_t choice_of(const YamlNode& value, const KeySpec& key);

private:
    const YamlNode& node_;
    const KeySet& keys_;
    Reader& reader_;
    bool ok_ = true;
    /// One of them may be the key that seems to be missing.
    bool has_unknown_keys_ = false;
};

}  // namespace clpipe
