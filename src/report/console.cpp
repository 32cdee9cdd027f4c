#include "report/console.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

constexpr size_t most_diagnostics = 50;
constexpr size_t most_unchecked = 5;

// In bytes. A longer line is cut to a window around its carets.
constexpr size_t longest_whole_line = 160;
constexpr size_t window_before = 50;
constexpr size_t window_after = 90;

/// A source line in three printable parts.
struct Excerpt {
    std::string before;
    std::string marked;
    std::string after;
};

size_t character_start(std::string_view line, size_t at) {
    if (at >= line.size()) return line.size();
    for (int back = 0; back < 3 && at > 0 && (line[at] & 0xc0) == 0x80; ++back) --at;
    return at;
}

Excerpt excerpt_of(const Span& span) {
    const std::string_view line = span.file->line_text(span.line());
    const size_t begin = character_start(line, span.column() - 1);
    size_t left = 0;
    size_t right = line.size();
    if (line.size() > longest_whole_line) {
        left = character_start(line, begin - std::min(begin, window_before));
        right = character_start(line, begin + window_after);
    }
    const size_t end = std::clamp(character_start(line, begin + span.length), begin, right);
    const auto part = [&](size_t from, size_t to) {
        return replace_all(printable(line.substr(from, to - from)), '\t', "    ");
    };
    return {(left > 0 ? "..." : "") + part(left, begin), part(begin, end),
            part(end, right) + (right < line.size() ? "..." : "")};
}

/// Later lines are indented, so that no text from a user can pose as a heading.
std::string hanging(std::string_view message) {
    const std::string text = printable(message);
    const size_t end = text.find('\n');
    if (end == std::string::npos) return text + "\n";
    return text.substr(0, end + 1) + indented(std::string_view(text).substr(end + 1), "      ");
}

class DiagnosticWriter {
public:
    DiagnosticWriter(const Diagnostic& diagnostic, bool color)
        : diagnostic_(diagnostic), color_(color), is_error_(diagnostic.severity == Severity::error) {
        widen_gutter(diagnostic.span);
        for (const Remark& remark : diagnostic.remarks) widen_gutter(remark.span);
    }

    std::string write() const {
        const std::string label =
            fmt::format("{}[{}]", is_error_ ? "error" : "warning", diagnostic_.code.name());
        std::string text = paint(label, accent()) + ": " + hanging(diagnostic_.message);
        if (diagnostic_.span) text += arrow(diagnostic_.span) + quotation(diagnostic_.span, accent());
        for (const Remark& remark : diagnostic_.remarks) text += write(remark);
        return text;
    }

private:
    enum class Ink { red = 31, green = 32, yellow = 33, blue = 34, cyan = 36 };

    Ink accent() const { return is_error_ ? Ink::red : Ink::yellow; }

    std::string paint(const std::string& text, Ink ink) const {
        return color_ ? fmt::format("\x1b[1;{}m{}\x1b[0m", static_cast<int>(ink), text) : text;
    }

    void widen_gutter(const Span& span) {
        if (span) gutter_ = std::max(gutter_, std::to_string(span.line()).size());
    }

    std::string margin(std::string_view number, std::string_view sign) const {
        return paint(fmt::format("{:>{}}{}", number, gutter_, sign), Ink::blue);
    }

    std::string arrow(const Span& span) const {
        return margin("", "-->") + " " + printable_line(span.where()) + "\n";
    }

    std::string quotation(const Span& span, Ink ink) const {
        const Excerpt line = excerpt_of(span);
        const std::string carets(std::max<size_t>(display_width(line.marked), 1), '^');
        return fmt::format("{0}\n{1} {2}{3}{4}\n{0} {5}{6}\n", margin("", " |"),
                           margin(std::to_string(span.line()), " |"), line.before, line.marked, line.after,
                           std::string(display_width(line.before), ' '), paint(carets, ink));
    }

    std::string write(const Remark& remark) const {
        const bool is_help = remark.kind == Remark::Kind::help;
        const Ink ink = is_help ? Ink::green : Ink::cyan;
        const std::string label = paint(is_help ? "help" : "note", ink) + ": ";
        return label + hanging(remark.message) +
               (remark.span ? arrow(remark.span) + quotation(remark.span, ink) : "");
    }

    const Diagnostic& diagnostic_;
    bool color_;
    bool is_error_;
    size_t gutter_ = 2;
};

std::string unchecked_text(const std::vector<std::string>& unchecked) {
    std::string text;
    for (size_t i = 0; i < std::min(unchecked.size(), most_unchecked); ++i) {
        text += "not checked: " + hanging(unchecked[i]);
    }
    if (unchecked.size() <= most_unchecked) return text;
    return text +
           fmt::format("not checked: {} more, which --json lists\n", unchecked.size() - most_unchecked);
}

}  // namespace

std::string render(const Diagnostic& diagnostic, bool color) {
    return DiagnosticWriter(diagnostic, color).write();
}

std::vector<const Diagnostic*> worth_showing(const Diagnostics& diagnostics) {
    size_t errors = std::min(diagnostics.error_count(), most_diagnostics);
    size_t warnings = most_diagnostics - errors;
    std::vector<const Diagnostic*> shown;
    for (const Diagnostic& each : diagnostics.all()) {
        size_t& room = each.severity == Severity::error ? errors : warnings;
        if (room == 0) continue;
        --room;
        shown.push_back(&each);
    }
    return shown;
}

std::string render(const Diagnostics& diagnostics, bool color) {
    const std::vector<const Diagnostic*> shown = worth_showing(diagnostics);
    std::string text;
    for (const Diagnostic* each : shown) text += render(*each, color) + "\n";
    if (const size_t hidden = diagnostics.all().size() - shown.size()) {
        text += fmt::format("{} more not shown; --json lists them all\n", hidden);
    }
    return text + unchecked_text(diagnostics.unchecked());
}

std::string tally(const Diagnostics& diagnostics) {
    std::vector<std::string> parts;
    if (diagnostics.has_errors()) parts.push_back(counted(diagnostics.error_count(), "error"));
    if (diagnostics.warning_count() > 0) parts.push_back(counted(diagnostics.warning_count(), "warning"));
    return listing(parts);
}

}  // namespace clpipe
