#include "formats/npy/python_literal.hpp"

#include <charconv>

#include "base/words.hpp"

namespace clpipe {
namespace {

class LiteralParser {
public:
    explicit LiteralParser(std::string_view text) : rest_(text) {}

    std::optional<Value> value(unsigned depth) {
        constexpr unsigned max_depth = 64;
        if (depth > max_depth) return std::nullopt;
        if (take("True")) return Value::boolean(true);
        if (take("False")) return Value::boolean(false);
        if (take("(")) return items(")", depth);
        if (take("[")) return items("]", depth);
        if (take("{")) return items("}", depth);
        // Python 2 marked text with u, and long integers with L.
        take("u");
        if (take("'")) return text('\'');
        if (take("\"")) return text('"');
        uint64_t number = 0;
        const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
        if (problem != std::errc()) return std::nullopt;
        rest_.remove_prefix(end - rest_.data());
        take("L");
        return Value::integer(number);
    }

    bool at_end() const { return trimmed(rest_).empty(); }

private:
    bool take(std::string_view token) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    /// Escapes are kept as they are, since no OpenCL name has one.
    std::optional<Value> text(char quote) {
        size_t length = 0;
        while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
        if (length >= rest_.size()) return std::nullopt;
        Value words = Value::text(std::string(rest_.substr(0, length)));
        rest_.remove_prefix(length + 1);
        return words;
    }

    std::optional<Value> items(std::string_view closer, unsigned depth) {
        Composite parts;
        for (bool may_go_on = true; !take(closer); may_go_on = take(",")) {
            std::optional<Value> item = may_go_on ? value(depth + 1) : std::nullopt;
            if (item && closer == "}") {
                const auto* key = std::get_if<Text>(&item->data);
                if (key == nullptr || !take(":")) return std::nullopt;
                parts.names.push_back(key->text);
                item = value(depth + 1);
            }
            if (!item) return std::nullopt;
            parts.items.push_back(std::move(*item));
        }
        return Value::composite(std::move(parts));
    }

    std::string_view rest_;
};

}  // namespace

std::optional<Value> parse_python_literal(std::string_view text) {
    LiteralParser parser(text);
    std::optional<Value> value = parser.value(0);
    return parser.at_end() ? value : std::nullopt;
}

}  // namespace clpipe
