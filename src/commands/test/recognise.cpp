#include "commands/test/recognise.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "base/words.hpp"
#include "document/keys.hpp"

namespace clpipe {
namespace {

using KeyNames = std::set<std::string_view>;

struct YamlKeys {
    KeyNames outermost;
    KeyNames anywhere;
    bool has_outer_list = false;
};

/// The plain or quoted word before the colon at `colon`.
std::string_view key_before(std::string_view line, size_t colon) {
    const std::string_view head = line.substr(0, colon);
    const std::string_view word = head.substr(0, head.find_last_not_of(" \"'") + 1);
    return word.substr(word.find_last_of(" \t\"'{[,") + 1);
}

YamlKeys scan_keys(std::string_view text) {
    YamlKeys keys;
    size_t margin = std::string_view::npos;
    bool is_flow = false;
    for (const std::string_view line : split(text, '\n')) {
        const std::string_view content = trimmed(line);
        if (content.empty() || content.starts_with('#') || content.starts_with("---")) continue;
        if (margin == std::string_view::npos) {
            is_flow = content.starts_with('{');
            keys.has_outer_list = content.starts_with('-') || content.starts_with('[');
        }
        const size_t indent = line.find_first_not_of(" \t");
        margin = std::min(margin, indent);
        const size_t first = line.find(':');
        for (size_t colon = first; colon != std::string_view::npos; colon = line.find(':', colon + 1)) {
            keys.anywhere.insert(key_before(line, colon));
            if (is_flow || (colon == first && indent == margin))
                keys.outermost.insert(key_before(line, colon));
        }
    }
    return keys;
}

bool holds_any(const KeyNames& keys, std::initializer_list<std::string_view> wanted) {
    return std::ranges::any_of(wanted, [&](std::string_view key) { return keys.contains(key); });
}

/// How many of `keys` are among `names`, or are slips for one of them.
size_t count_near(const KeyNames& keys, const std::vector<std::string>& names) {
    return std::ranges::count_if(keys, [&](std::string_view key) { return nearest(key, names).has_value(); });
}

}  // namespace

bool is_foreign_yaml(std::string text) {
    // Keys are ASCII, so this undoes UTF-16 and a byte order mark.
    std::erase(text, '\0');
    text.erase(0, text.find_first_not_of("\xEF\xBB\xBF\xFE\xFF"));
    const YamlKeys keys = scan_keys(text);
    if (keys.outermost.empty() && !keys.has_outer_list) return false;
    if (holds_any(keys.outermost, {"clpipe", "kernels", "buffers", "samplers"})) return false;
    // Several CI services have `steps` at the top too, but not ours inside.
    if (count_near(keys.outermost, {"steps"}) > 0 &&
        holds_any(keys.anywhere, {"run", "fill", "save", "print", "expect", "assert"}))
        return false;
    // Those keys may all be misspelt. It is still a pipeline if most outer keys resemble ours, and some key
    // resembles one that few other tools use.
    std::vector<std::string> sections;
    for (const KeySpec& key : format_keys().pipeline.keys) sections.emplace_back(key.name);
    // Playbooks and the settings of servers have this one too.
    std::erase(sections, "host");
    return 2 * count_near(keys.outermost, sections) <= keys.outermost.size() ||
           count_near(keys.anywhere, {"clpipe", "kernels", "buffers", "samplers", "run", "fill", "swap",
                                      "save", "print", "expect", "assert", "equals", "golden"}) == 0;
}

}  // namespace clpipe
