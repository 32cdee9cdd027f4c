#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/formats.hpp"

// From text to rows of cells, and from cells to numbers.
// libcsv does not fit here: it gives no positions for errors, and has neither comments nor
// columns that are lined up with runs of blanks.

namespace clpipe {

struct LinePosition {
    uint64_t byte = 0;
    uint32_t line = 1;
};

/// Reads a text file in bounded memory. Lines end with LF, CRLF or CR.
class LineReader {
public:
    LineReader(const InputFile& file, LinePosition start);

    /// Adds the next line to `text`, without its ending. False at the end of the file.
    bool append_line(std::string& text);
    LinePosition position() const { return {buffer_start_ + next_, line_}; }
    const InputFile& file() const { return file_; }

private:
    bool has_more();

    const InputFile& file_;
    std::string buffer_;
    uint64_t buffer_start_;
    size_t next_ = 0;
    uint32_t line_;
};

struct Cell {
    /// Within the text of its row, without quotes and blanks around it.
    uint32_t offset = 0;
    uint32_t length = 0;
};

struct Row {
    LinePosition start;
    /// One line, or several if a quoted cell has line breaks.
    std::string text;
    std::vector<Cell> cells;
    /// The number of cells, not counting empty ones at the end.
    size_t width = 0;
    /// Its cells are then those after the `#`, which may be the names of the columns.
    bool is_comment = false;

    /// Empty past the last one.
    std::string_view cell(size_t column) const;
    Span span_of(size_t column, const InputFile& file) const;
};

/// Runs of blanks and tabs.
constexpr char blank_separator = ' ';

bool is_comment_line(std::string_view line);

/// Reads the next row that is not empty. False at the end of the file.
bool read_row(LineReader& lines, char separator, Row& row);
/// The same, passing over comments too.
bool read_data_row(LineReader& lines, char separator, Row& row);

/// What one cell shows about the decimal mark of its table.
struct MarkEvidence {
    /// '.', ',', or 0 if the cell has no mark.
    char mark = 0;
    /// The cell is like "1,234", so its mark might separate thousands instead.
    bool is_ambiguous = false;
    /// The cell is like "1.234,5" or "1.234.567", which separates thousands beyond doubt.
    bool has_groups = false;
};

MarkEvidence evidence_in(std::string_view cell);

/// The number in `cell`, read with the decimal `mark`, and as exactly as `scalar` can hold it.
std::optional<Value> parse_cell(std::string_view cell, char mark, Scalar scalar);

/// Like "-12.5e3". It is several times as fast as converting the word.
bool is_plain_number(std::string_view word);
/// Converts a word of that kind, without the cost of `parse_cell`. False leaves the word to that.
bool store_plain_number(std::string_view word, Scalar scalar, std::byte* out);

/// Whether `text` starts with what a spreadsheet writes for a failed formula, such as "#N/A".
bool is_spreadsheet_fault(std::string_view text);

/// Whether `cell` was meant as data rather than as a title or a name: "1.5", but also "1.5x" and "N/A".
bool looks_like_data(std::string_view cell);

}  // namespace clpipe
