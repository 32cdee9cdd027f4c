#include "document/yaml_mapping.hpp"

#include <fmt/core.h>

#include <unordered_map>

namespace clpipe {
namespace {

class EntryCollector {
public:
    explicit EntryCollector(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

    /// A mapping's own keys win over merged ones, wherever the `<<` stands.
    std::vector<YamlEntry> collect(const std::vector<const YamlNode*>& children) && {
        std::vector<YamlEntry> own;
        own.reserve(children.size() / 2);
        for (size_t i = 0; i + 1 < children.size(); i += 2) {
            if (accepts_key(*children[i])) own.push_back({children[i], children[i + 1]});
        }
        if (!keys_.contains("<<")) return own;
        for (const YamlEntry& entry : own) {
            if (entry.key->text != "<<") {
                entries_.push_back(entry);
            } else if (entry.value->is(YamlNode::Kind::list)) {
                for (const YamlNode* item : entry.value->items) merge(*item, *entry.key);
            } else {
                merge(*entry.value, *entry.key);
            }
        }
        return std::move(entries_);
    }

private:
    bool accepts_key(const YamlNode& key) {
        if (key.is(YamlNode::Kind::broken)) return false;
        if (!key.is(YamlNode::Kind::scalar)) {
            diagnostics_.add(error("yaml-syntax", key.span, "a key is missing here, or is not a word")
                                 .help("look for a stray comma or colon, or for doubled braces"));
            return false;
        }
        const auto [earlier, is_new] = keys_.emplace(key.text, &key);
        if (is_new) return true;
        diagnostics_.add(
            error("repeated-key", key.span, fmt::format("'{}' is given twice", key.text))
                .note("it is first given here", earlier->second->span)
                .help(
                    key.text == "<<"
                        ? "merge several with `<<: [*a, *b]`"
                        : "remove one of the two; if this starts a new item of a list, put `- ` before it"));
        return false;
    }

    void merge(const YamlNode& other, const YamlNode& merge_key) {
        if (!other.is(YamlNode::Kind::mapping) && !other.is(YamlNode::Kind::broken)) {
            diagnostics_.add(error("bad-value", merge_key.span, "`<<` needs a mapping, or a list of mappings")
                                 .help("name an anchored mapping, as in `<<: *defaults`"));
        }
        for (const YamlEntry& entry : other.entries) {
            if (keys_.emplace(entry.key->text, entry.key).second) entries_.push_back(entry);
        }
    }

    Diagnostics& diagnostics_;
    std::unordered_map<std::string_view, const YamlNode*> keys_;
    std::vector<YamlEntry> entries_;
};

}  // namespace

std::vector<YamlEntry> mapping_entries(const std::vector<const YamlNode*>& children,
                                       Diagnostics& diagnostics) {
    return EntryCollector(diagnostics).collect(children);
}

const YamlNode* YamlNode::find(std::string_view key) const {
    for (const YamlEntry& entry : entries) {
        if (entry.key->text == key) return entry.value;
    }
    return nullptr;
}

}  // namespace clpipe
