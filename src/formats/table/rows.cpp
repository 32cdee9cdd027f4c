#include "formats/table/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace clpipe {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr size_t max_line_bytes = size_t{1} << 28;

class RowSplitter {
public:
    RowSplitter(Row& row, char separator) : row_(row), text_(row.text), separator_(separator) {}

    /// False if a quote is still open at the end.
    bool split() {
        row_.cells.clear();
        row_.width = 0;
        at_ = row_.is_comment ? text_.find('#') + 1 : 0;
        // Quotes, remarks and no-break spaces are rare, and looking for them in each cell is slow.
        const bool is_simple = std::ranges::none_of(
            std::string_view("\"#\xc2"), [&](char odd) { return text_.find(odd) != std::string_view::npos; });
        for (bool goes_on = true; goes_on;) {
            skip_blanks();
            const bool is_quoted = at_ < text_.size() && text_[at_] == '"' && !row_.is_comment;
            if (is_quoted && !take_quoted()) return false;
            if (!is_quoted) is_simple ? take_simple() : take_plain(at_);
            if (row_.cells.back().length > 0) row_.width = row_.cells.size();
            goes_on = at_ < text_.size() && !starts_remark();
            if (separator_ != blank_separator) ++at_;
        }
        return true;
    }

private:
    bool is_blank(char letter) const { return letter == ' ' || (letter == '\t' && separator_ != '\t'); }
    bool is_separator(char letter) const {
        return separator_ == blank_separator ? is_blank(letter) : letter == separator_;
    }

    void skip_blanks() {
        while (at_ < text_.size() && is_blank(text_[at_])) ++at_;
    }

    /// "1 # note" and "1 #note" end in a remark, but "item #3" does not.
    bool starts_remark() const {
        if (text_[at_] != '#' || at_ == 0 || (text_[at_ - 1] != ' ' && text_[at_ - 1] != '\t')) return false;
        const std::string_view before = trimmed(text_.substr(0, at_));
        const bool follows_number = !before.empty() && before.back() >= '0' && before.back() <= '9';
        return at_ + 1 == text_.size() || text_[at_ + 1] == ' ' ||
               (follows_number && is_comment_line(text_.substr(at_)));
    }

    void add_cell(size_t begin, size_t end) {
        constexpr std::string_view no_break_space = "\u00a0";
        std::string_view cell = trimmed(text_.substr(begin, end - begin));
        // A table that was copied from a web page is padded with these.
        while (cell.starts_with(no_break_space)) cell.remove_prefix(no_break_space.size());
        while (cell.ends_with(no_break_space)) cell.remove_suffix(no_break_space.size());
        row_.cells.push_back(
            {static_cast<uint32_t>(cell.data() - text_.data()), static_cast<uint32_t>(cell.size())});
    }

    void take_plain(size_t begin) {
        while (at_ < text_.size() && !is_separator(text_[at_]) && !starts_remark()) ++at_;
        add_cell(begin, at_);
    }

    void take_simple() {
        const size_t begin = at_;
        size_t end = begin;
        while (end < text_.size() && !is_separator(text_[end])) ++end;
        at_ = end;
        if (end == begin || text_[begin] <= ' ' || text_[end - 1] <= ' ') return add_cell(begin, end);
        row_.cells.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end - begin)});
    }

    bool take_quoted() {
        const size_t open = at_;
        size_t close = text_.find('"', open + 1);
        while (close != std::string_view::npos && text_.substr(close).starts_with("\"\""))
            close = text_.find('"', close + 2);
        if (close == std::string_view::npos) return false;
        at_ = close + 1;
        // With more after its closing quote, the cell is text as it stands.
        take_plain(open);
        if (row_.cells.back().length == close + 1 - open) {
            row_.cells.pop_back();
            add_cell(open + 1, close);
        }
        return true;
    }

    Row& row_;
    std::string_view text_;
    char separator_;
    size_t at_ = 0;
};

}  // namespace

LineReader::LineReader(const InputFile& file, LinePosition start)
    : file_(file), buffer_start_(start.byte), line_(start.line) {
    if (start.byte == 0 && has_more() && buffer_.starts_with(byte_order_mark)) next_ = byte_order_mark.size();
}

bool LineReader::has_more() {
    constexpr size_t buffer_bytes = 32 << 10;
    if (next_ < buffer_.size()) return true;
    buffer_start_ += buffer_.size();
    buffer_ = file_.read_text(buffer_start_, buffer_bytes);
    next_ = 0;
    if (buffer_.find('\0') != std::string::npos) {
        fail(
            file_.damaged("is not UTF-8 text: it has zero bytes, as UTF-16 and binary files do")
                .help("save it as UTF-8 (\"CSV UTF-8\" in a spreadsheet), or set `format` to what it holds"));
    }
    return !buffer_.empty();
}

bool LineReader::append_line(std::string& text) {
    if (!has_more()) return false;
    while (has_more()) {
        const auto begin = buffer_.begin() + static_cast<ptrdiff_t>(next_);
        const auto end =
            std::find_if(begin, buffer_.end(), [](char letter) { return letter == '\n' || letter == '\r'; });
        text.append(begin, end);
        next_ = end - buffer_.begin();
        if (text.size() > max_line_bytes) {
            fail(file_.damaged(fmt::format("has a line of more than {} bytes", max_line_bytes))
                     .help("break it into rows, or use a .npy file"));
        }
        if (end == buffer_.end()) continue;
        if (buffer_[next_++] == '\r' && has_more() && buffer_[next_] == '\n') ++next_;
        break;
    }
    ++line_;
    return true;
}

std::string_view Row::cell(size_t column) const {
    return column < cells.size() ? std::string_view(text).substr(cells[column].offset, cells[column].length)
                                 : "";
}

Span Row::span_of(size_t column, const InputFile& file) const {
    const Cell place = column < cells.size() ? cells[column] : Cell{static_cast<uint32_t>(text.size()), 0};
    return {std::make_shared<SourceFile>(file.path().string(), text, start.line), place.offset, place.length};
}

bool is_comment_line(std::string_view line) {
    line = trimmed(line);
    return line.starts_with('#') && !is_spreadsheet_fault(line);
}

bool read_row(LineReader& lines, char separator, Row& row) {
    constexpr uint32_t max_cell_lines = 100;
    do {
        row.start = lines.position();
        row.text.clear();
        if (!lines.append_line(row.text)) return false;
        row.is_comment = is_comment_line(row.text);
        while (!RowSplitter(row, separator).split()) {
            row.text += '\n';
            if (lines.position().line - row.start.line < max_cell_lines && lines.append_line(row.text))
                continue;
            fail(error("ragged-row", {row.span_of(0, lines.file()).file, 0, 0},
                       "a quote in this row is never closed")
                     .help("close it, or write a quote inside a cell twice"));
        }
        // One pair of quotes is how a table of one column shows a missing value.
    } while (row.width == 0 && trimmed(row.text) != "\"\"");
    return true;
}

bool read_data_row(LineReader& lines, char separator, Row& row) {
    while (read_row(lines, separator, row)) {
        if (!row.is_comment) return true;
    }
    return false;
}

}  // namespace clpipe
