#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clpipe {

using Rows = std::vector<std::vector<std::string>>;

/// A table for a terminal. `alignments` has an `l` or an `r` for each column; a row may end early.
std::string aligned_columns(const Rows& rows, std::string_view alignments);

}  // namespace clpipe
