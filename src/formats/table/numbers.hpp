#pragma once

#include <optional>
#include <string_view>

#include "types/value.hpp"

namespace clpipe {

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

/// Whether `text` starts with what a spreadsheet writes for a failed formula, such as "#N/A".
bool is_spreadsheet_fault(std::string_view text);

/// Whether `cell` was meant as data rather than as a title or a name: "1.5", but also "1.5x" and "N/A".
bool looks_like_data(std::string_view cell);

}  // namespace clpipe
