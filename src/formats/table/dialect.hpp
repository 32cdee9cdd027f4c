#pragma once

#include <vector>

#include "formats/table/rows.hpp"

namespace clpipe {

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

}  // namespace clpipe
