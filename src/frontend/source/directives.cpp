#include "frontend/source/directives.hpp"

#include <algorithm>
#include <utility>

#include "base/words.hpp"

namespace clpipe::reflection {
namespace {

/// Cuts a text into logical lines as the first phases of a C compiler do.
class LineScanner {
public:
    explicit LineScanner(std::string_view text) : text_(text) {}

    bool done() const { return at_ >= text_.size(); }
    size_t position() const { return at_; }
    /// Of the first character of the last line that is neither a space nor in a comment.
    size_t first_mark() const { return first_mark_; }
    std::optional<size_t> open_comment() const { return open_comment_; }

    std::string next_line() {
        std::string line;
        char quote = 0;
        while (!done()) {
            if (quote == 0 && skip_comment()) {
                if (!line.empty()) line += ' ';
                continue;
            }
            const size_t start = at_;
            const char c = take();
            if (c == '\n') break;
            if (line.empty() && static_cast<unsigned char>(c) <= ' ') continue;
            if (line.empty()) first_mark_ = start;
            line += c;
            if (quote != 0 && c == '\\') {
                line += take();
            } else if (c == quote) {
                quote = 0;
            } else if (quote == 0 && (c == '"' || c == '\'')) {
                quote = c;
            }
        }
        return line;
    }

private:
    /// The next character, after trigraphs are replaced. Each kind of line end gives '\n', as does the end.
    char take_unspliced() {
        if (done()) return '\n';
        const std::string_view rest = text_.substr(at_);
        const size_t trigraph = rest.size() > 2 && rest.starts_with("??")
                                    ? std::string_view("=/'()!<>-").find(rest[2])
                                    : std::string_view::npos;
        if (trigraph != std::string_view::npos) {
            at_ += 3;
            return std::string_view("#\\^[]|{}~")[trigraph];
        }
        at_ += rest.starts_with("\r\n") ? 2 : 1;
        return rest[0] == '\r' ? '\n' : rest[0];
    }

    /// The next character, after lines that end in a backslash are joined.
    char take() {
        for (;;) {
            const char c = take_unspliced();
            const size_t next = c == '\\' ? text_.find_first_not_of(" \t\f\v", at_) : std::string_view::npos;
            if (next == std::string_view::npos || (text_[next] != '\n' && text_[next] != '\r')) return c;
            at_ = next;
            take_unspliced();
        }
    }

    /// Moves past `wanted` if that comes next.
    bool skip(std::string_view wanted) {
        const size_t start = at_;
        if (std::ranges::all_of(wanted, [&](char c) { return take() == c; })) return true;
        at_ = start;
        return false;
    }

    bool skip_comment() {
        if (text_[at_] != '/' && text_[at_] != '\\' && text_[at_] != '?') return false;
        const size_t start = at_;
        if (skip("//")) {
            size_t line_end = at_;
            while (take() != '\n') line_end = at_;
            at_ = line_end;
            return true;
        }
        if (!skip("/*")) return false;
        while (!done()) {
            if (skip("*/")) return true;
            take();
        }
        open_comment_ = start;
        return true;
    }

    std::string_view text_;
    size_t at_ = 0;
    size_t first_mark_ = 0;
    std::optional<size_t> open_comment_;
};

/// The macro that `#ifndef X` or `#if !defined(X)` tests, or empty.
std::string_view macro_tested_for_absence(const Directive& directive) {
    if (directive.name == "ifndef") return directive.operand;
    if (directive.name != "if" || !directive.operand.starts_with('!')) return {};
    const auto words = words_in(directive.operand);
    return words.size() == 2 && words[0] == "defined" ? words[1] : std::string_view();
}

std::string guard_of(std::vector<Directive> directives) {
    std::erase_if(directives, [](const Directive& each) { return each.is_pragma_once(); });
    return std::string(conditional_length(directives) == directives.size() ? guarded_macro(directives) : "");
}

}  // namespace

size_t conditional_length(std::span<const Directive> directives) {
    int depth = 0;
    for (size_t at = 0; at < directives.size(); ++at) {
        if (directives[at].opens_branch()) ++depth;
        if (directives[at].switches_branch() && depth == 1) return 0;
        if (directives[at].name == "endif" && --depth == 0) return at + 1;
    }
    return 0;
}

std::string_view guarded_macro(std::span<const Directive> directives) {
    if (directives.size() < 3 || directives[1].name != "define") return {};
    const std::string_view macro = macro_tested_for_absence(directives[0]);
    return leading_word(directives[1].operand) == macro && conditional_length(directives) > 0 ? macro : "";
}

Outline outline_of(std::string_view text) {
    Outline outline;
    LineScanner scanner(text);
    bool code_at_end = false;
    while (!scanner.done()) {
        std::string line = scanner.next_line();
        if (line.empty()) continue;
        if (line.starts_with("%:")) line.replace(0, 2, "#");
        if (!line.starts_with('#')) {
            code_at_end = true;
            outline.code.append(trimmed(line)).append(" ");
            continue;
        }
        const std::string_view rest = trimmed(std::string_view(line).substr(1));
        const std::string_view name = leading_word(rest);
        outline.directives.push_back({scanner.first_mark(), scanner.position(), std::string(name),
                                      std::string(trimmed(rest.substr(name.size()))),
                                      std::exchange(code_at_end, false)});
        outline.pragma_once |= outline.directives.back().is_pragma_once();
    }
    outline.open_comment = scanner.open_comment();
    const bool code_at_start = !outline.directives.empty() && outline.directives[0].follows_code;
    if (!code_at_start && !code_at_end) outline.guard = guard_of(outline.directives);
    return outline;
}

std::string without_comments(std::string_view text) {
    std::string lines;
    for (LineScanner scanner(text); !scanner.done();) lines += scanner.next_line() + ' ';
    return lines;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string_view leading_word(std::string_view text) {
    return text.substr(0, std::ranges::find_if_not(text, is_word_character) - text.begin());
}

std::vector<std::string_view> words_in(std::string_view text) {
    std::vector<std::string_view> words;
    while (!text.empty()) {
        const std::string_view word = leading_word(text);
        if (!word.empty()) words.push_back(word);
        text.remove_prefix(std::max<size_t>(word.size(), 1));
    }
    return words;
}

}  // namespace clpipe::reflection
