#include "base/columns.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clpipe {

std::string aligned_columns(const Rows& rows, std::string_view alignments) {
    std::vector<size_t> widths(alignments.size());
    for (const auto& row : rows) {
        for (size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], display_width(printable_line(row[column])));
        }
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (size_t column = 0; column < row.size(); ++column) {
            const std::string cell = printable_line(row[column]);
            const std::string padding(widths[column] - display_width(cell), ' ');
            line += alignments[column] == 'r' ? padding + cell : cell + padding;
            line += "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

}  // namespace clpipe
