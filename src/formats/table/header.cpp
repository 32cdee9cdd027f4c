#include "formats/table/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/words.hpp"
#include "formats/elements.hpp"

namespace clpipe {
namespace {

/// Makes "Pos X (mm)", "pos_x" and "pos.x" alike.
std::string loose_name(std::string_view name) {
    const size_t bracket = name.find(" [");
    std::string loose = lower_case(name.substr(0, std::min(name.find('('), bracket)));
    std::erase_if(loose, [](char letter) {
        return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9') && (letter & 0x80) == 0;
    });
    return loose;
}

/// For each leaf, the columns of `row` with its name, or else those whose name is loosely the same.
std::vector<std::vector<size_t>> columns_named(const Row& row, const std::vector<Member>& leaves) {
    std::unordered_map<std::string, std::vector<size_t>> exact;
    std::unordered_map<std::string, std::vector<size_t>> loose;
    for (const Member& leaf : leaves) exact[column_name(leaf)];
    for (size_t column = 0; column < row.width; ++column) {
        const auto taken = exact.find(std::string(row.cell(column)));
        (taken != exact.end() ? taken->second : loose[loose_name(row.cell(column))]).push_back(column);
    }
    std::vector<std::vector<size_t>> found;
    for (const Member& leaf : leaves) {
        const std::vector<size_t>& same = exact[column_name(leaf)];
        // A column goes to one field only, even if `m` and `M` are both fields.
        found.push_back(same.empty() ? std::exchange(loose[loose_name(column_name(leaf))], {}) : same);
    }
    return found;
}

bool has_fields(const Type& element) {
    return with_lanes_as_axes({element, {}}).type->kind == TypeInfo::Kind::record;
}

}  // namespace

std::string column_name(const Member& leaf) {
    return leaf.path.substr(leaf.path.starts_with('.') ? 1 : 0);
}

std::optional<Header> find_header(std::span<const Row> rows, const Type& element, const InputFile& file) {
    if (element->kind != TypeInfo::Kind::vector && !has_fields(element)) return std::nullopt;
    const std::vector<Member> leaves = leaves_of(element);
    for (size_t at = rows.size(); at-- > 0;) {
        const Row& row = rows[at];
        // A sentence that happens to have the words in it is not a header.
        if (row.is_comment && row.width != rows.back().width) continue;
        const auto found = columns_named(row, leaves);
        if (std::any_of(found.begin(), found.end(), [](const auto& columns) { return columns.empty(); }))
            continue;
        Header header{at, {}};
        for (size_t i = 0; i < leaves.size(); ++i) {
            if (found[i].size() > 1) {
                fail(error("repeated-column", row.span_of(found[i][1], file),
                           fmt::format("columns {} and {} both name the field '{}'", found[i][0] + 1,
                                       found[i][1] + 1, column_name(leaves[i])))
                         .help("rename the one that should not be read"));
            }
            header.columns.push_back(found[i][0]);
        }
        return header;
    }
    return std::nullopt;
}

void check_is_no_header(const Row& heading, size_t columns, const Type& element, const InputFile& file) {
    if (!has_fields(element)) return;
    const std::vector<Member> leaves = leaves_of(element);
    const auto found = columns_named(heading, leaves);
    std::vector<std::string> missing;
    for (size_t i = 0; i < leaves.size(); ++i) {
        if (found[i].empty()) missing.push_back("'" + column_name(leaves[i]) + "'");
    }
    if (heading.width != columns && missing.size() == leaves.size()) return;
    Span line = heading.span_of(0, file);
    line.length = heading.text.size() - line.offset;
    fail(error("missing-field", line,
               fmt::format("this header has no column for {} of {}", listing(missing, "or"), element->name))
             .help("columns are matched to fields by name; rename one side, or remove the header to match by "
                   "position"));
}

}  // namespace clpipe
