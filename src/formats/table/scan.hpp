#pragma once

#include <memory>
#include <vector>

#include "formats/table/dialect.hpp"

namespace clpipe {

/// A row that holds the sums or the means of other rows.
struct TotalRow {
    /// Among the rows of numbers, from 0.
    uint64_t number = 0;
    LinePosition start;
};

/// What one pass over a table found out, with which any part of it can be read.
struct TableIndex {
    static constexpr uint64_t rows_per_checkpoint = 256;

    TableDialect dialect;
    uint64_t rows = 0;
    char decimal_mark = '.';
    std::vector<LinePosition> checkpoints;
    /// In order.
    std::vector<TotalRow> totals;
    /// `int`, `long`, `ulong` or `float`: the first that holds all cells. Only without an element type.
    Scalar suited = Scalar::i32;

    /// How many cells of each row are read, and the column of each.
    size_t width() const { return dialect.picked.empty() ? dialect.columns : dialect.picked.size(); }
    size_t column(size_t place) const { return dialect.picked.empty() ? place : dialect.picked[place]; }
};

/// Checks every cell, and fails at the first bad one. `element` may be null.
/// The result is kept, since a loop may open the same file in each pass.
std::shared_ptr<const TableIndex> scan_table(const InputFile& file, const Type& element, double scale);

/// Converts the cell in `column` and writes it to `out`.
void store_cell(const Row& row, size_t column, char decimal_mark, double scale, Scalar scalar, std::byte* out,
                const InputFile& file);

}  // namespace clpipe
