#pragma once

#include <string>
#include <vector>

namespace clpipe {

/// One line for each row, with the cells made printable and lined up in columns.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace clpipe
