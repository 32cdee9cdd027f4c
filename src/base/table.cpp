#include "base/table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clpipe {

std::string table(const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], display_width(printable_line(row[i])));
    }
    std::string text;
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); ++i) {
            const std::string cell = printable_line(row[i]);
            text += cell;
            if (i + 1 < row.size()) text.append(widths[i] - display_width(cell) + 2, ' ');
        }
        text += '\n';
    }
    return text;
}

}  // namespace clpipe
