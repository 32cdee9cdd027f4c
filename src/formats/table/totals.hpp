#pragma once

#include <vector>

#include "formats/table/scan.hpp"

namespace clpipe {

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
