#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/table/rows.hpp"

namespace clpipe {

struct Header {
    size_t row = 0;
    /// For each scalar of an element, its column.
    std::vector<size_t> columns;
};

/// The last of `rows` that has a name for every field or lane of `element`.
std::optional<Header> find_header(std::span<const Row> rows, const Type& element, const InputFile& file);

/// Fails if `heading` names the columns of a table for structs, although not by their fields.
void check_is_no_header(const Row& heading, size_t columns, const Type& element, const InputFile& file);

/// "pos.x"
std::string column_name(const Member& leaf);

}  // namespace clpipe
