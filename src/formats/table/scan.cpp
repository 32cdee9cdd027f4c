#include <fmt/core.h>

#include <array>
#include <map>
#include <mutex>

#include "base/parallel.hpp"
#include "base/words.hpp"
#include "formats/table/table.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

Value number_in(const Row& row, size_t column, char mark, Scalar scalar, const InputFile& file) {
    const std::string_view cell = row.cell(column);
    if (cell.empty()) {
        fail(error("empty-cell", row.span_of(column, file),
                   fmt::format("the cell in column {} is empty", column + 1))
                 .help("write a number there, or nan for a missing value"));
    }
    if (std::optional<Value> number = parse_cell(cell, mark, scalar)) return *number;
    constexpr size_t longest_shown = 60;
    fail(error("not-a-number", row.span_of(column, file),
               fmt::format("'{}' in column {} is not a number", cell.substr(0, longest_shown), column + 1))
             .help("write a plain number such as -1.5e3, or nan for a missing value; start a line of text "
                   "with #"));
}

/// A cell that shows which decimal mark the table uses.
struct MarkedCell {
    Span span;
    std::string text;
    char mark = 0;
};

std::string_view mark_name(char mark) {
    return mark == ',' ? "comma" : "point";
}

/// Decides between decimal points and decimal commas, from all the cells of a table.
class MarkFinder {
public:
    explicit MarkFinder(const InputFile& file) : file_(file) {}

    void consider(const MarkEvidence& evidence, const Row& row, size_t column) {
        has_groups_ = has_groups_ || evidence.has_groups;
        MarkedCell& kept = (evidence.is_ambiguous ? doubtful_ : certain_)[evidence.mark == ',' ? 1 : 0];
        if (evidence.mark == 0 || kept.mark != 0) return;
        kept = {row.span_of(column, file_), std::string(row.cell(column)), evidence.mark};
        if (certain_[0].mark != 0 && certain_[1].mark != 0)
            fail_as_mixed(kept, certain_[kept.mark == ',' ? 0 : 1]);
    }

    bool has_seen_point() const { return certain_[0].mark != 0; }

    char decide(char separator) const {
        for (size_t i = 0; i < certain_.size(); ++i) {
            if (certain_[i].mark == 0) continue;
            // Between commas, a quoted "1,234" among decimal points is how spreadsheets write 1234.
            const bool groups_are_usual = has_groups_ || (separator == ',' && certain_[i].mark == '.');
            if (doubtful_[1 - i].mark != 0 && !groups_are_usual) fail_as_mixed(doubtful_[1 - i], certain_[i]);
            return certain_[i].mark;
        }
        // Semicolons are there because commas are the decimal marks.
        const char usual = separator == ';' ? ',' : '.';
        const MarkedCell& odd = doubtful_[usual == ',' ? 0 : 1];
        if (odd.mark == 0) return usual;
        std::string whole = odd.text;
        std::erase(whole, odd.mark);
        fail(
            error("ambiguous-number", odd.span,
                  fmt::format("'{}' may be {}, or have a decimal {}; no other cell tells", odd.text, whole,
                              mark_name(odd.mark)))
                .help(fmt::format(
                    "write thousands without separators, or this cell as {}0 if it has decimals", odd.text)));
    }

private:
    [[noreturn]] static void fail_as_mixed(const MarkedCell& odd, const MarkedCell& other) {
        fail(error("ambiguous-number", odd.span,
                   fmt::format("'{}' has a {}, but '{}' has a decimal {}", odd.text, mark_name(odd.mark),
                               other.text, mark_name(other.mark)))
                 .note("the other number is here", other.span)
                 .help("use one decimal mark in the whole file, and no separators for thousands"));
    }

    const InputFile& file_;
    /// For the point and for the comma.
    std::array<MarkedCell, 2> certain_;
    std::array<MarkedCell, 2> doubtful_;
    bool has_groups_ = false;
};

/// Like "-12" or "3.25", and so short that it fits any `int` or `float`.
enum class Plain { no, whole, with_point };

Plain plain_form_of(std::string_view cell) {
    constexpr size_t most_whole_digits = 9;
    constexpr size_t longest = 30;
    const auto digits_from = [&](size_t at) {
        while (at < cell.size() && cell[at] >= '0' && cell[at] <= '9') ++at;
        return at;
    };
    const size_t first = cell.starts_with('-') ? 1 : 0;
    const size_t point = digits_from(first);
    if (point == first || point - first > most_whole_digits || cell.size() > longest) return Plain::no;
    if (point == cell.size()) return Plain::whole;
    return cell[point] == '.' && digits_from(point + 1) == cell.size() ? Plain::with_point : Plain::no;
}

bool is_float_or_double(const Member& leaf) {
    return leaf.type->scalar == Scalar::f32 || leaf.type->scalar == Scalar::f64;
}

class TableScanner {
public:
    TableScanner(const InputFile& file, const Type& element, double scale, TableIndex& index)
        : file_(file),
          leaves_(element ? leaves_of(element) : std::vector<Member>()),
          scale_(scale),
          takes_any_plain_cell_(!element || (scale == 1 && std::ranges::all_of(leaves_, is_float_or_double))),
          marks_(file),
          index_(index) {
        index_.dialect = find_dialect(file, element);
    }

    void scan() {
        constexpr uint64_t checkpoint_bytes = 4096;
        LineReader lines(file_, index_.dialect.body);
        Row first;
        bool has_summaries = false;
        bool ends_unlabelled = false;
        for (Row row; read_data_row(lines, index_.dialect.separator, row);) {
            if (index_.rows == 0) first = row;
            has_summaries = has_summaries || has_summary_word(row);
            ends_unlabelled = lacks_label(row, first, index_.dialect);
            if (index_.rows == 0 || index_.is_wide() ||
                row.start.byte >= index_.checkpoints.back().start.byte + checkpoint_bytes)
                index_.checkpoints.push_back({index_.rows, row.start});
            check_width(row);
            for (size_t place = 0; place < index_.width(); ++place) check_cell(row, place);
            ++index_.rows;
        }
        index_.decimal_mark = marks_.decide(index_.dialect.separator);
        if (has_summaries || ends_unlabelled) index_.totals = find_totals(file_, index_);
        const auto holds = [&](Scalar scalar) {
            return least_ >= lowest_of(scalar) && greatest_ <= highest_of(scalar);
        };
        const bool has_fractions = has_reals_ || has_mark_[index_.decimal_mark == ',' ? 1 : 0];
        index_.suited = has_fractions        ? Scalar::f32
                        : holds(Scalar::i32) ? Scalar::i32
                        : holds(Scalar::i64) ? Scalar::i64
                                             : Scalar::u64;
    }

private:
    void check_width(const Row& row) const {
        const TableDialect& dialect = index_.dialect;
        const bool is_short = (dialect.separator == blank_separator ? std::max<size_t>(row.width, 1)
                                                                    : row.cells.size()) < dialect.columns;
        if (!is_short && row.width <= dialect.columns) return;
        const size_t cells = is_short && dialect.separator != blank_separator ? row.cells.size() : row.width;
        Diagnostic problem = error("ragged-row", row.span_of(std::min(cells, dialect.columns), file_),
                                   fmt::format("this row has {}, but line {} has {}", counted(cells, "cell"),
                                               dialect.model.start.line, dialect.columns));
        if (dialect.separator == ',' && (row.text + dialect.model.text).find('.') == std::string::npos &&
            cells <= 2 * dialect.columns && dialect.columns <= 2 * cells) {
            problem.note(
                "commas separate cells here; numbers with decimal commas need semicolons, or a .tsv file");
        }
        fail(problem.help(
            "give every row the same number of cells, or start the line with # to leave it out"));
    }

    void check_cell(const Row& row, size_t place) {
        const size_t column = index_.column(place);
        const Plain plain = plain_form_of(row.cell(column));
        index_.is_plain &= plain != Plain::no;
        has_mark_[0] |= plain == Plain::with_point;
        // Most cells are such, and can tell nothing new.
        if (takes_any_plain_cell_ &&
            (plain == Plain::whole || (plain == Plain::with_point && marks_.has_seen_point())))
            return;
        const MarkEvidence evidence = evidence_in(row.cell(column));
        const char mark = evidence.mark == ',' ? ',' : '.';
        // What an ambiguous cell means is known only at the end, and it is checked when it is read.
        if (leaves_.empty() || evidence.is_ambiguous) {
            note_range(number_in(row, column, mark, Scalar::i64, file_), row.cell(column), mark);
        } else {
            std::array<std::byte, sizeof(double)> unused;
            const bool is_in_step = index_.width() == 1 || index_.width() % leaves_.size() == 0;
            const Member& leaf = leaves_[(index_.rows * index_.width() + place) % leaves_.size()];
            store_cell(row, column, mark, scale_, is_in_step ? leaf.type->scalar : Scalar::f64, unused.data(),
                       file_);
        }
        marks_.consider(evidence, row, column);
    }

    void note_range(const Value& number, std::string_view cell, char mark) {
        const std::optional<Int> whole = exact_integer(number);
        // Only the end of the table shows whether the mark in "1,234" makes a fraction.
        if (cell.find(mark) != std::string_view::npos) {
            has_mark_[mark == ',' ? 1 : 0] = true;
        } else if (!whole) {
            has_reals_ = true;
        }
        least_ = std::min(least_, whole.value_or(0));
        greatest_ = std::max(greatest_, whole.value_or(0));
    }

    const InputFile& file_;
    std::vector<Member> leaves_;
    double scale_;
    bool takes_any_plain_cell_;
    MarkFinder marks_;
    TableIndex& index_;
    /// For the point and for the comma.
    std::array<bool, 2> has_mark_{};
    /// Such as `nan` or `1e-3`, which need no mark.
    bool has_reals_ = false;
    Int least_ = 0;
    Int greatest_ = 0;
};

std::string scan_key(const InputFile& file, const Type& element, double scale) {
    std::string key =
        fmt::format("{} {} {}{}", file.path().string(), file.version(), scale, separator_of(file.declared()));
    for (const Member& leaf : element ? leaves_of(element) : std::vector<Member>())
        key += " " + leaf.type->name + leaf.path;
    return key + (element ? " " + element->name : "");
}

}  // namespace

std::shared_ptr<const Row> TableIndex::wide_row(uint64_t number, const InputFile& file) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [kept, row] : recent_rows_) {
        if (kept == number) return row;
    }
    if (recent_rows_.size() > core_count()) recent_rows_.pop_front();
    LineReader lines(file, checkpoints[number].start);
    const auto row = std::make_shared<Row>();
    read_scanned_row(lines, dialect.separator, *row);
    return recent_rows_.emplace_back(number, row).second;
}

void read_scanned_row(LineReader& lines, char separator, Row& row) {
    if (!read_data_row(lines, separator, row)) fail(lines.file().damaged("changed while it was read"));
}

void store_cell(const Row& row, size_t column, char decimal_mark, double scale, Scalar scalar, std::byte* out,
                const InputFile& file) {
    if (scale == 1 && decimal_mark == '.' && store_plain_number(row.cell(column), scalar, out)) return;
    Value number = number_in(row, column, decimal_mark, scale == 1 ? scalar : Scalar::f64, file);
    if (scale != 1) number = Value::real(to_real(number, {}) * scale);
    try {
        store(number, scalar, out, {});
    } catch (const Failure& failure) {
        Diagnostic problem = failure.diagnostic();
        problem.span = row.span_of(column, file);
        fail(problem);
    }
}

std::shared_ptr<const TableIndex> scan_table(const InputFile& file, const Type& element, double scale) {
    constexpr size_t most_kept = 256;
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<const TableIndex>> kept;
    const std::string key = scan_key(file, element, scale);
    const std::lock_guard lock(mutex);
    if (const auto found = kept.find(key); found != kept.end()) return found->second;
    // The scan that gave a buffer its shape may have shown enough.
    if (const auto untyped = kept.find(scan_key(file, nullptr, 0));
        untyped != kept.end() && untyped->second->is_plain && scale == 1 && element &&
        element->kind == TypeInfo::Kind::scalar && is_float_or_double(leaves_of(element).front()))
        return untyped->second;
    if (kept.size() == most_kept) kept.clear();
    try {
        const auto index = std::make_shared<TableIndex>();
        TableScanner(file, element, scale, *index).scan();
        if (!file.version().empty()) kept.emplace(key, index);
        return index;
    } catch (const Failure& failure) {
        Diagnostic problem = failure.diagnostic();
        fail(problem.span == file.span() ? problem : problem.note("the file is read here", file.span()));
    }
}

}  // namespace clpipe
