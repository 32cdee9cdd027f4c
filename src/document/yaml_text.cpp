#include "document/yaml_text.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>

#include "document/yaml_tree.hpp"

namespace clpipe {
namespace {

std::string from_utf16(std::string bytes, const std::string& name) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    size_t in_left = bytes.size();
    size_t out_left = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter != reinterpret_cast<iconv_t>(-1)) {
        iconv(converter, &in, &in_left, &out, &out_left);
        iconv_close(converter);
    }
    if (in_left != 0) {
        fail(error("yaml-syntax", {},
                   fmt::format("'{}' is not valid UTF-16 at byte {}", name, bytes.size() - in_left))
                 .help("save it as UTF-8"));
    }
    text.resize(text.size() - out_left);
    return text;
}

/// yaml-cpp would take some of these for the end of the file, or for a sign of another encoding.
void reject_control_characters(const SourcePtr& source) {
    const std::string& text = source->text();
    const auto found = std::ranges::find_if(
        text, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t' && c != '\f'; });
    if (found == text.end()) return;
    const Span place{source, static_cast<uint32_t>(found - text.begin()), 1};
    fail(error("yaml-syntax", {},
               fmt::format("{} holds the control character {}, so it is not YAML text", place.where(),
                           int{*found}))
             .help("a pipeline is a text file; save it as UTF-8"));
}

constexpr std::string_view yaml_blanks = " \t\n";

bool is_yaml_blank(char c) {
    return c == ' ' || c == '\t' || c == '\n';
}

uint32_t position_or_end(std::string_view text, size_t position) {
    return static_cast<uint32_t>(std::min(position, text.size()));
}

/// Folding and indentation change only blanks, so a scalar ends once its other characters are used up.
uint32_t unquoted_end(std::string_view file, uint32_t offset, std::string_view scalar) {
    auto left = std::ranges::count_if(scalar, [](char c) { return !is_yaml_blank(c); });
    for (; left > 0 && offset < file.size(); ++offset) left -= is_yaml_blank(file[offset]) ? 0 : 1;
    return offset;
}

uint32_t closing_quote(const SourcePtr& source, uint32_t open) {
    const std::string_view file = source->text();
    const char quote = file[open];
    for (uint32_t at = open + 1; at < file.size(); ++at) {
        const bool is_escape = quote == '"' ? file[at] == '\\' : file.substr(at, 2) == "''";
        if (!is_escape && file[at] == quote) return at;
        if (is_escape) ++at;
    }
    fail(error("yaml-syntax", {source, open, 1}, "this quote is never closed")
             .help(std::string("end the text with ") + quote));
}

/// Leading blank lines are dropped, so that the text starts on the line where its span does.
uint32_t block_start(YamlNode& node, std::string_view file, uint32_t header) {
    const size_t first = node.text.find_first_not_of(yaml_blanks);
    if (first == std::string::npos) return header;
    const size_t line_start = node.text.rfind('\n', first) + 1;
    node.text.erase(0, line_start);
    const uint32_t written =
        position_or_end(file, file.find_first_not_of(yaml_blanks, file.find('\n', header)));
    return written - std::min<uint32_t>(first - line_start, written - header);
}

/// Counts the parentheses that are open, over the pieces of one expression.
class OpenParentheses {
public:
    void read(std::string_view piece) {
        for (const char c : piece) {
            if (quote_ != 0) {
                if (c == quote_) quote_ = 0;
            } else if (depth_ > 0 && (c == '"' || c == '\'')) {
                quote_ = c;
            } else {
                depth_ += (c == '(' ? 1 : 0) - (c == ')' && depth_ > 0 ? 1 : 0);
            }
        }
    }
    bool any() const { return depth_ > 0; }

private:
    int depth_ = 0;
    char quote_ = 0;
};

std::string_view as_written(const YamlNode& piece) {
    const uint32_t quotes = piece.style == YamlNode::Style::quoted ? 1 : 0;
    return std::string_view(piece.span.file->text())
        .substr(piece.span.offset - quotes, piece.span.length + 2 * quotes);
}

/// In a mapping, YAML made each later piece a key with no value.
bool is_piece(const std::vector<const YamlNode*>& children, size_t at, bool is_mapping, const Span& so_far) {
    return at < children.size() && children[at]->is(YamlNode::Kind::scalar) &&
           children[at]->span.offset > so_far.offset + so_far.length &&
           (!is_mapping || children[at + 1]->is(YamlNode::Kind::null));
}

/// The child at `next` with all its pieces. Moves `next` past them.
const YamlNode* take_joined(const std::vector<const YamlNode*>& children, size_t& next, bool is_mapping,
                            YamlTree& tree) {
    const YamlNode* first = children[next++];
    OpenParentheses open;
    if (first->style == YamlNode::Style::plain) open.read(first->text);
    if (!open.any()) return first;
    YamlNode& joined = tree.nodes.emplace_back(*first);
    for (; open.any() && is_piece(children, next, is_mapping, joined.span); next += is_mapping ? 2 : 1) {
        const std::string_view file = joined.span.file->text();
        const std::string_view piece = as_written(*children[next]);
        const size_t gap_start = joined.span.offset + joined.span.length;
        const std::string_view gap = file.substr(gap_start, piece.data() - file.data() - gap_start);
        joined.text.append(gap.find('#') == std::string_view::npos ? gap : ", ").append(piece);
        joined.span.length += static_cast<uint32_t>(gap.size() + piece.size());
        open.read(piece);
    }
    joined.bytes = static_cast<uint32_t>(joined.text.size());
    return &joined;
}

}  // namespace

SourcePtr yaml_source(std::string name, std::string bytes) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        bytes = from_utf16(std::move(bytes), name);
    std::string_view rest = bytes;
    while (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
    std::string text;
    text.reserve(rest.size());
    for (size_t at = 0; at < rest.size(); ++at) {
        if (rest[at] != '\r' || rest.substr(at + 1, 1) != "\n") text += rest[at] == '\r' ? '\n' : rest[at];
    }
    auto source = std::make_shared<const SourceFile>(std::move(name), std::move(text));
    reject_control_characters(source);
    return source;
}

uint32_t skip_blanks(std::string_view text, uint32_t offset) {
    offset = position_or_end(text, text.find_first_not_of(yaml_blanks, offset));
    while (text.substr(offset).starts_with('#')) {
        offset = position_or_end(text, text.find_first_not_of(yaml_blanks, text.find('\n', offset)));
    }
    return offset;
}

uint32_t skip_properties(std::string_view text, uint32_t offset) {
    while (offset < text.size() && (text[offset] == '&' || text[offset] == '!')) {
        offset = skip_blanks(text, position_or_end(text, text.find_first_of(" \t\n,[]{}", offset)));
    }
    return offset;
}

void place_scalar(YamlNode& node, const SourcePtr& source, uint32_t offset) {
    const std::string_view file = source->text();
    const char first = offset < file.size() ? file[offset] : ' ';
    if (first == '"' || first == '\'') {
        node.style = YamlNode::Style::quoted;
        node.span = {source, offset + 1, closing_quote(source, offset) - offset - 1};
        return;
    }
    if (first == '|' || first == '>') {
        node.style = first == '|' ? YamlNode::Style::literal_block : YamlNode::Style::folded_block;
        offset = block_start(node, file, offset);
    }
    node.span = {source, offset, unquoted_end(file, offset, node.text) - offset};
}

void rejoin_calls(std::vector<const YamlNode*>& children, bool is_mapping, YamlTree& tree) {
    size_t kept = 0;
    for (size_t next = 0; next < children.size();) {
        if (is_mapping) children[kept++] = children[next++];
        const YamlNode* value = take_joined(children, next, is_mapping, tree);
        children[kept++] = value;
    }
    children.resize(kept);
}

}  // namespace clpipe
