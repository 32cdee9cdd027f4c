#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "formats/table/dialect.hpp"

namespace clpipe {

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

}  // namespace clpipe
