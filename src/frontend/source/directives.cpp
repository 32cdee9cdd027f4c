#include "frontend/source/directives.hpp"

#include <algorithm>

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
            if (skip_continuation()) continue;
            if (quote == 0 && skip_comment()) {
                if (!line.empty()) line += ' ';
                continue;
            }
            const char c = text_[at_++];
            if (c == '\n') break;
            if (line.empty() && static_cast<unsigned char>(c) <= ' ') continue;
            if (line.empty()) first_mark_ = at_ - 1;
            line += c;
            if (quote != 0 && c == '\\' && !done()) {
                line += text_[at_++];
            } else if (c == quote) {
                quote = 0;
            } else if (quote == 0 && (c == '"' || c == '\'')) {
                quote = c;
            }
        }
        return line;
    }

private:
    bool skip_continuation() {
        if (text_[at_] != '\\') return false;
        const size_t next = text_.find_first_not_of(" \t\r", at_ + 1);
        if (next == std::string_view::npos || text_[next] != '\n') return false;
        at_ = next + 1;
        return true;
    }

    bool skip_comment() {
        if (text_[at_] != '/') return false;
        if (text_.substr(at_).starts_with("//")) {
            while (!done() && text_[at_] != '\n') {
                if (!skip_continuation()) ++at_;
            }
            return true;
        }
        if (!text_.substr(at_).starts_with("/*")) return false;
        const size_t end = text_.find("*/", at_ + 2);
        if (end == std::string_view::npos) open_comment_ = at_;
        at_ = end == std::string_view::npos ? text_.size() : end + 2;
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
    if (directives.size() < 3 || directives[1].name != "define") return {};
    const std::string_view macro = macro_tested_for_absence(directives[0]);
    if (leading_word(directives[1].operand) != macro) return {};
    int depth = 0;
    for (const Directive& directive : directives) {
        if (directive.opens_branch()) ++depth;
        if (directive.switches_branch() && depth == 1) return {};
        if (directive.name == "endif" && --depth == 0) {
            return &directive == &directives.back() ? std::string(macro) : std::string();
        }
    }
    return {};
}

}  // namespace

Outline outline_of(std::string_view text) {
    Outline outline;
    LineScanner scanner(text);
    bool code_at_start = false;
    bool code_at_end = false;
    while (!scanner.done()) {
        const std::string line = scanner.next_line();
        if (line.empty()) continue;
        code_at_end = !line.starts_with('#');
        if (code_at_end) {
            code_at_start |= outline.directives.empty();
            outline.code.append(trimmed(line)).append(" ");
            continue;
        }
        const std::string_view rest = trimmed(std::string_view(line).substr(1));
        const std::string_view name = leading_word(rest);
        outline.directives.push_back({scanner.first_mark(), scanner.position(), std::string(name),
                                      std::string(trimmed(rest.substr(name.size())))});
        outline.pragma_once |= outline.directives.back().is_pragma_once();
    }
    outline.open_comment = scanner.open_comment();
    if (!code_at_start && !code_at_end) outline.guard = guard_of(outline.directives);
    return outline;
}

bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string_view leading_word(std::string_view text) {
    return text.substr(0, std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin());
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
