#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "formats/table/rows.hpp"

namespace clpipe {

// A table is read in three steps. `find_dialect` guesses from its first lines how it is written. `scan_table`
// checks every cell and notes where rows start. With that index, any thread can read any range of rows.

/// How a table is written, as its first lines show, and which of its columns are wanted.
struct TableDialect {
    char separator = blank_separator;
    /// Where the rows of numbers start.
    LinePosition body;
    size_t columns = 0;
    /// For each scalar of an element, its column. Empty when all columns are read in order.
    std::vector<size_t> picked;
    /// The row that `columns` was counted in.
    Row model;
    /// The last line above the body that is not a comment, if any.
    std::optional<Row> heading;
};

/// Guesses from the start of the file, in three steps. The lines vote on the separator. The rows with numbers
/// vote on the width, and the first of them that is no title starts the body. Then, if a row above the body
/// names every field of `element`, which may be null, it is the header and picks the columns.
TableDialect find_dialect(const InputFile& file, const Type& element);

struct RowPlace {
    /// Among the rows of numbers, from 0.
    uint64_t number = 0;
    LinePosition start;
};

/// What one pass over a table found out, with which any part of it can be read.
struct TableIndex {
    TableDialect dialect;
    uint64_t rows = 0;
    char decimal_mark = '.';
    /// The first row, and one every few kilobytes after it.
    std::vector<RowPlace> checkpoints;
    /// The rows that hold the sums or the means of others, in order.
    std::vector<RowPlace> totals;
    /// `int`, `long`, `ulong` or `float`: the first that holds all cells. Only without an element type.
    Scalar suited = Scalar::i32;
    /// Every cell is a short decimal number.
    bool is_plain = true;

    /// How many cells of each row are read, and the column of each.
    size_t width() const { return dialect.picked.empty() ? dialect.columns : dialect.picked.size(); }
    size_t column(size_t place) const { return dialect.picked.empty() ? place : dialect.picked[place]; }

    /// In a wide table each row is a checkpoint. Many pieces of work may read from one row, so the latest
    /// few are kept split into cells.
    bool is_wide() const { return width() > 4096; }
    std::shared_ptr<const Row> wide_row(uint64_t number, const InputFile& file) const;

private:
    mutable std::mutex mutex_;
    mutable std::deque<std::pair<uint64_t, std::shared_ptr<const Row>>> recent_rows_;
};

/// Checks every cell, and fails at the first bad one. `element` may be null.
/// The result is kept, since a loop may open the same file in each pass.
std::shared_ptr<const TableIndex> scan_table(const InputFile& file, const Type& element, double scale);

/// Reads the next row of numbers, which the scan has shown to be there.
void read_scanned_row(LineReader& lines, char separator, Row& row);

/// Converts the cell in `column` and writes it to `out`.
void store_cell(const Row& row, size_t column, char decimal_mark, double scale, Scalar scalar, std::byte* out,
                const InputFile& file);

/// Whether `row` has a word such as "Total" or "mean". Only then is it worth looking for totals.
bool has_summary_word(const Row& row);
/// Whether `row` leaves a column empty that `first` uses for a label.
bool lacks_label(const Row& row, const Row& first, const TableDialect& dialect);

/// The rows that sum up other rows. A word alone proves nothing, since "sum" may name a kernel and "Total" a
/// company, so the numbers must agree: in at least half of the columns that are read, the row holds the sum
/// or the mean of the rows above it (all, or those since the last such row), or as the first row, of those
/// below.
std::vector<RowPlace> find_totals(const InputFile& file, const TableIndex& index);

}  // namespace clpipe
