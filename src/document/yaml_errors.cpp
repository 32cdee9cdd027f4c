#include "document/yaml_text.hpp"

#include <fmt/core.h>
#include <yaml-cpp/exceptions.h>

#include <optional>

#include "base/words.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// The line that an error is on, without its comment.
struct ErrorLine {
    explicit ErrorLine(const Span& at)
        : file(at.file), start(file->offset_of(at.line(), 1)), text(file->line_text(at.line())) {
        text = text.substr(0, text.find(" #"));
    }

    Span part(size_t from, size_t count) const {
        return {file, start + static_cast<uint32_t>(from), static_cast<uint32_t>(count)};
    }

    SourcePtr file;
    uint32_t start;
    std::string_view text;
};

std::string in_yaml_quotes(std::string_view text) {
    constexpr size_t longest_shown = 200;
    if (text.size() > longest_shown) return "\"...\"";
    if (text.find_first_of("\"\\") == std::string_view::npos) return fmt::format("\"{}\"", text);
    std::string quoted = "'";
    for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
    return quoted + "'";
}

/// Where the value that starts at `from` would end if brackets inside it were no special case.
size_t flow_value_end(std::string_view line, size_t from) {
    int depth = 0;
    for (size_t at = from; at < line.size(); ++at) {
        const char c = line[at];
        const bool closes = c == ')' || c == ']' || c == '}';
        if (depth == 0 && (c == ',' || closes || line.substr(at, 2) == ": ")) return at;
        depth += (c == '(' || c == '[' || c == '{' ? 1 : 0) - (closes ? 1 : 0);
    }
    return line.size();
}

/// Finds an unquoted value with a bracket, a brace or a quote inside, as in `[a[0:4]]`.
std::optional<Diagnostic> unquoted_flow_value(const ErrorLine& line, size_t from) {
    const std::string_view text = line.text;
    while ((from = text.find_first_not_of(" \t[]{},:)", from)) != std::string_view::npos) {
        if (text[from] == '"' || text[from] == '\'') {
            from = std::min(text.find(text[from], from + 1), text.size()) + 1;
            continue;
        }
        const std::string_view value = trimmed(text.substr(from, flow_value_end(text, from) - from));
        if (value.find('?') != std::string_view::npos && text.substr(from + value.size()).starts_with(" :")) {
            return error("yaml-syntax", line.part(from, value.size()),
                         "YAML cannot read this value as it stands")
                .help(ternary_hint);
        }
        const bool splits_at_quote = value.find(", \"") != std::string_view::npos;
        if (splits_at_quote || value.find_first_of("[{?") != std::string_view::npos) {
            return error("yaml-syntax", line.part(from, value.size()),
                         "inside [...] or {...}, YAML needs quotes around this value")
                .help(fmt::format("write {}, or give each key a line of its own", in_yaml_quotes(value)));
        }
        from += value.size();
    }
    return std::nullopt;
}

/// Where flow style starts on a line: at a bracket that opens a value.
size_t flow_start(const ErrorLine& line, const Span& open_flow) {
    if (open_flow && open_flow.offset < line.start) return 0;
    size_t at = line.text.find_first_not_of(" -");
    if (at != std::string_view::npos && line.text[at] != '[' && line.text[at] != '{') {
        at = line.text.find_first_not_of(": ", line.text.find(": "));
    }
    return at != std::string_view::npos && (line.text[at] == '[' || line.text[at] == '{')
               ? at
               : std::string_view::npos;
}

/// For a value after `key: ` that YAML takes for something else because of how it starts or goes on.
std::optional<Diagnostic> unquoted_block_value(const ErrorLine& line, const Span& at) {
    const size_t from = line.text.find_first_not_of(": ", line.text.find(": "));
    if (from == std::string_view::npos || at.offset < line.start + from) return std::nullopt;
    const std::string_view value = trimmed(line.text.substr(from));
    Diagnostic problem =
        error("yaml-syntax", line.part(from, value.size()), "YAML cannot read this value as it stands");
    if (value.starts_with('!')) return problem.help("`!` starts a tag in YAML; write `not` to negate");
    if (value.ends_with(':'))
        return problem.help("remove the colon at its end; the steps of a loop go under `do:`");
    if (value.find(" ? ") != std::string_view::npos) return problem.help(ternary_hint);
    if (value.find(": ") != std::string_view::npos && !value.starts_with('{')) {
        problem.help("give each key a line of its own, or put the keys in braces");
    }
    return problem.help(
        fmt::format("if it is one value, put all of it in quotes: {}", in_yaml_quotes(value)));
}

Diagnostic unclosed_flow(const Span& open_flow, const Span& at) {
    const bool is_list = open_flow.file->text()[open_flow.offset] == '[';
    return error("yaml-syntax", open_flow,
                 fmt::format("this {} is not closed as it should be", is_list ? "list" : "mapping"))
        .note("YAML could not go on", at)
        .help(fmt::format("put commas between its items, and end it with `{}`", is_list ? ']' : '}'));
}

/// Finds what pasting or merging left behind: a non-breaking space, a Markdown fence or a conflict marker.
std::optional<Diagnostic> foreign_text(const ErrorLine& line) {
    const std::string& text = line.file->text();
    if (const size_t at = line.text.find("\xc2\xa0"); at != std::string_view::npos) {
        return error("yaml-syntax", line.part(at, 2), "this is a non-breaking space")
            .help("type a plain space in its place");
    }
    for (const std::string_view mark : {"```", "<<<<<<<"}) {
        const size_t at = text.starts_with(mark) ? 0 : text.find(fmt::format("\n{}", mark));
        if (at == std::string::npos) continue;
        return error("yaml-syntax", {line.file, static_cast<uint32_t>(text.find(mark, at)), 3},
                     mark == "```" ? "this is a Markdown fence" : "this is the marker of a merge conflict")
            .help("remove the lines that are not YAML");
    }
    return std::nullopt;
}

/// YAML reads a line with no colon as more of the value above, and fails only at the next colon.
Diagnostic layout_error(const ErrorLine& line, const Span& at) {
    Diagnostic problem = error("yaml-syntax", at, "this line does not fit the lines before it");
    const size_t earlier =
        line.start == 0 ? std::string::npos : line.file->text().find_last_not_of(" \n", line.start - 1);
    if (earlier != std::string::npos) {
        const ErrorLine above({line.file, static_cast<uint32_t>(earlier), 1});
        if (auto pasted = foreign_text(above)) return *pasted;
        const std::string_view words = trimmed(above.text);
        if (words.ends_with(": |")) return problem.help("indent the text under `|` further than its key");
        if (!words.empty() && words.find(": ") == std::string_view::npos &&
            words.find_first_of("#;{}") == std::string_view::npos && !words.ends_with(':') &&
            !words.starts_with('-')) {
            return error("yaml-syntax", above.part(words.data() - above.text.data(), words.size()),
                         "this line has no key")
                .help("write `key: value`, with a space after the colon");
        }
    }
    return problem.help(
        "indent the keys of one mapping alike, and the dashes of one list; check that each key has `: ` "
        "after it, and that quotes are closed");
}

}  // namespace

Diagnostic yaml_syntax_error(const std::string& message, const Span& at, const Span& open_flow) {
    namespace said = YAML::ErrorMsg;
    const ErrorLine line(at);
    const size_t indent = line.text.find_first_not_of(' ');
    if (indent != std::string_view::npos && line.text[indent] == '\t' && !open_flow) {
        return error("yaml-syntax", line.part(indent, 1), "this line is indented with a tab")
            .help("YAML indents with spaces only");
    }
    if (message.starts_with(said::UNKNOWN_ANCHOR)) {
        return error("yaml-syntax", at, "this alias names no anchor")
            .help("define it further up with `&name`; text that starts with `*` needs quotes");
    }
    if (message.starts_with(said::INVALID_ESCAPE) || message == said::INVALID_HEX) {
        return error("yaml-syntax", at, "this is not an escape that YAML knows")
            .help("use single quotes, in which a backslash is itself");
    }
    if (auto problem = foreign_text(line)) return *problem;
    if (auto problem = unquoted_flow_value(line, flow_start(line, open_flow))) return *problem;
    if (open_flow) return unclosed_flow(open_flow, at);
    if (auto problem = unquoted_block_value(line, at)) return *problem;
    const bool is_layout = message == said::END_OF_MAP || message == said::END_OF_SEQ ||
                           message == said::MAP_VALUE || message == said::BLOCK_ENTRY;
    if (!is_layout)
        return error("yaml-syntax", at, "this is not valid YAML: " + message)
            .help("text with special characters needs quotes");
    return layout_error(line, at);
}

}  // namespace clpipe
