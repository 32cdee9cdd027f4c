#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/words.hpp"
#include "formats/convert/elements.hpp"
#include "formats/table/table.hpp"

namespace clpipe {
namespace {

/// Enough rows of numbers to outvote any titles and notes above them.
constexpr size_t sample_rows = 50;
constexpr size_t sample_bytes = 1 << 20;
constexpr size_t max_preamble_rows = 10000;

/// The most frequent of the votes. In a tie, the choice that reached that count last wins.
template <typename Choice>
class Ballot {
public:
    void vote(Choice choice) {
        if (++votes_[choice] >= votes_[winner_]) winner_ = choice;
        ++total_;
    }
    Choice winner() const { return winner_; }
    size_t total() const { return total_; }

private:
    std::map<Choice, size_t> votes_;
    Choice winner_{};
    size_t total_ = 0;
};

/// `line` without its remark, and with each quoted cell turned into one digit.
std::string outline_of(std::string_view line) {
    std::string outline;
    bool is_quoted = false;
    for (const char letter : trimmed(line)) {
        if (letter == '"') is_quoted = !is_quoted;
        if (!is_quoted && letter == '#' && (outline.ends_with(' ') || outline.ends_with('\t'))) break;
        if (!is_quoted) outline += letter == '"' ? '0' : letter;
    }
    return std::string(trimmed(outline));
}

char separator_in(const std::string& outline) {
    const auto has = [&](std::string_view part) { return outline.find(part) != std::string::npos; };
    if (has(";")) return ';';
    // Tabs among blanks only line the columns up.
    if (has("\t") && !has(",\t")) return has(" \t") || has("\t ") ? blank_separator : '\t';
    if (has("|")) return '|';
    if (!has(",")) return blank_separator;
    // In "1,5 2,5" the commas are decimal marks, but not in "1, 5" or "1 ,5".
    const std::vector<std::string_view> words = split(outline, ' ');
    const bool are_numbers = std::all_of(words.begin(), words.end(), [](std::string_view word) {
        return word.empty() ||
               (!word.starts_with(',') && !word.ends_with(',') && parse_cell(word, ',', Scalar::f64));
    });
    return words.size() > 1 && are_numbers ? blank_separator : ',';
}

bool has_word(std::string_view text) {
    constexpr size_t shortest_word = 3;
    size_t letters = 0;
    for (const char letter : lower_case(text)) {
        letters = (letter >= 'a' && letter <= 'z') || (letter & 0x80) != 0 ? letters + 1 : 0;
        if (letters == shortest_word) return true;
    }
    return false;
}

char find_separator(const InputFile& file) {
    // Lines with words may be titles, so they decide only where no others do.
    Ballot<char> plain;
    Ballot<char> worded;
    LineReader lines(file, {});
    size_t bytes = 0;
    for (std::string line; plain.total() < sample_rows && bytes < sample_bytes && lines.append_line(line);
         line.clear()) {
        bytes += line.size() + 1;
        const std::string outline = outline_of(line);
        // A single cell shows no separator. If it voted, "1,2" above "3" would be one column.
        if (is_comment_line(line) || outline.find_first_of(",;|\t ") == std::string::npos) continue;
        const char separator = separator_in(outline);
        const bool is_prose =
            separator == blank_separator && outline.find_first_of("0123456789") == std::string::npos;
        if (!is_prose) (has_word(outline) ? worded : plain).vote(separator);
    }
    const char winner = plain.total() > 0    ? plain.winner()
                        : worded.total() > 0 ? worded.winner()
                                             : blank_separator;
    // A spreadsheet's single column has no tabs, and its commas are decimal marks.
    return separator_of(file.declared()) == '\t' && winner == ',' ? '\t' : winner;
}

bool has_numbers(const Row& row) {
    for (size_t column = 0; !row.is_comment && column < row.cells.size(); ++column) {
        if (looks_like_data(row.cell(column))) return true;
    }
    return !row.is_comment && row.width == 0;
}

/// The start of the file, up to some way into its numbers.
std::vector<Row> read_sample(const InputFile& file, char separator, Ballot<size_t>& widths) {
    std::vector<Row> rows;
    LineReader lines(file, {});
    size_t bytes = 0;
    for (Row row; widths.total() < sample_rows && bytes < sample_bytes && rows.size() < max_preamble_rows &&
                  read_row(lines, separator, row);) {
        if (has_numbers(row)) {
            widths.vote(row.width);
            bytes += row.text.size();
        }
        rows.push_back(row);
    }
    return rows;
}

/// Whether `rows[at]`, which has a number in it, is a title such as "Run 5" or "2024 results".
bool is_title(const std::vector<Row>& rows, size_t at, size_t width) {
    const Row& row = rows[at];
    const auto next = std::find_if(rows.begin() + static_cast<ptrdiff_t>(at) + 1, rows.end(),
                                   [](const Row& each) { return !each.is_comment; });
    if (next == rows.end()) return false;
    // A pair of quotes is a missing value, unless the header is still to come.
    if (row.width == 0) return !has_numbers(*next);
    bool has_text = false;
    for (size_t column = 0; column < row.width; ++column) {
        const std::string_view cell = row.cell(column);
        has_text = has_text ||
                   (has_word(cell) && (!looks_like_data(cell) || cell.find(' ') != std::string_view::npos));
    }
    const bool starts_with_number =
        parse_cell(row.cell(0), evidence_in(row.cell(0)).mark == ',' ? ',' : '.', Scalar::f64).has_value();
    return has_text && (!has_numbers(*next) || (row.width != width && !starts_with_number));
}

/// The first row of data, going by which rows have numbers. A header that names the fields overrides it.
size_t find_body(const std::vector<Row>& rows, size_t width) {
    bool is_under_header = false;
    for (size_t at = 0; at < rows.size(); ++at) {
        if (has_numbers(rows[at]) && (is_under_header || !is_title(rows, at, width))) return at;
        if (!rows[at].is_comment)
            is_under_header = width > 1 && rows[at].width == width && !has_numbers(rows[at]);
    }
    return rows.size();
}

/// Like "x,y,z", which is no title even if the rows below it have another length.
bool is_list_of_names(const Row& row) {
    return row.width > 1 && row.text.find(' ') == std::string::npos;
}

/// Counts the columns of a table whose header names no fields.
void count_columns(const Row& first, size_t usual_width, TableDialect& dialect) {
    const std::optional<Row>& heading = dialect.heading;
    const bool is_headed = heading && dialect.separator != blank_separator &&
                           (is_list_of_names(*heading) ||
                            (heading->width >= first.width &&
                             (heading->width <= first.cells.size() || heading->width == usual_width)));
    dialect.model = is_headed ? *dialect.heading : first;
    // If the first row ends in an empty cell, it is the one at fault.
    const size_t unheaded = is_headed ? 1 : std::min(usual_width, first.cells.size());
    dialect.columns = std::max({dialect.model.width, unheaded, size_t{1}});
}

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
    for (const Member& leaf : leaves) exact[leaf.name()];
    for (size_t column = 0; column < row.width; ++column) {
        const auto taken = exact.find(std::string(row.cell(column)));
        (taken != exact.end() ? taken->second : loose[loose_name(row.cell(column))]).push_back(column);
    }
    std::vector<std::vector<size_t>> found;
    for (const Member& leaf : leaves) {
        const std::vector<size_t>& same = exact[leaf.name()];
        // A column goes to one field only, even if `m` and `M` are both fields.
        found.push_back(same.empty() ? std::exchange(loose[loose_name(leaf.name())], {}) : same);
    }
    return found;
}

bool has_fields(const Type& element) {
    return unpacked({element, {}}).type->kind == TypeInfo::Kind::record;
}

struct Header {
    size_t row = 0;
    /// For each scalar of an element, its column.
    std::vector<size_t> columns;
};

/// The last of `rows` that has a name for every field or lane of `element`.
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
                                       found[i][1] + 1, leaves[i].name()))
                         .help("rename the one that should not be read"));
            }
            header.columns.push_back(found[i][0]);
        }
        return header;
    }
    return std::nullopt;
}

/// Fails if `heading` names the columns of a table for structs, although not by their fields.
void check_is_no_header(const Row& heading, size_t columns, const Type& element, const InputFile& file) {
    if (!has_fields(element)) return;
    const std::vector<Member> leaves = leaves_of(element);
    const auto found = columns_named(heading, leaves);
    std::vector<std::string> missing;
    for (size_t i = 0; i < leaves.size(); ++i) {
        if (found[i].empty()) missing.push_back("'" + leaves[i].name() + "'");
    }
    if (heading.width != columns && missing.size() == leaves.size()) return;
    Span line = heading.span_of(0, file);
    line.length = heading.text.size() - line.offset;
    fail(error("missing-field", line,
               fmt::format("this header has no column for {} of {}", listing(missing, "or"), element->name))
             .help("columns are matched to fields by name; rename one side, or remove the header to match by "
                   "position"));
}

}  // namespace

TableDialect find_dialect(const InputFile& file, const Type& element) {
    TableDialect dialect;
    dialect.separator = find_separator(file);
    Ballot<size_t> widths;
    const std::vector<Row> rows = read_sample(file, dialect.separator, widths);
    size_t body = find_body(rows, widths.winner());
    // A field may be called `nan` or `true`, which makes its header look like data.
    const std::span candidates = std::span(rows).first(std::min(body + 1, rows.size()));
    const std::optional<Header> header = element ? find_header(candidates, element, file) : std::nullopt;
    if (header && !rows[header->row].is_comment) body = header->row + 1;
    if (body == rows.size()) {
        fail(error("wrong-shape", file.span(),
                   file.name() + (file.size() == 0 ? " is empty" : " has no rows of numbers"))
                 .help("separate its numbers with commas, semicolons, tabs or blanks"));
    }
    dialect.body = rows[body].start;
    for (const Row& row : std::span(rows).first(body)) {
        if (!row.is_comment) dialect.heading = row;
    }
    if (header) {
        dialect.picked = header->columns;
        dialect.model = rows[header->row];
        dialect.columns = dialect.model.width;
        return dialect;
    }
    count_columns(rows[body], widths.winner(), dialect);
    if (element && dialect.heading) check_is_no_header(*dialect.heading, dialect.columns, element, file);
    return dialect;
}

}  // namespace clpipe
