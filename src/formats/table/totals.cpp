#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/words.hpp"
#include "formats/table/table.hpp"

namespace clpipe {
namespace {

/// `other` is a statistic that is not checked, but is no part of a sum either.
enum class Summary { none, other, mean, sum };

Summary summary_named(std::string_view word) {
    static constexpr auto sums = std::to_array<std::string_view>(
        {"total", "totals", "subtotal", "subtotals", "sum", "sums", "overall", "summe", "gesamt", "totale",
         "totaal", "somme", "suma", "\u03a3", "\u2211"});
    static constexpr auto means = std::to_array<std::string_view>(
        {"mean", "means", "average", "averages", "avg", "mittelwert", "moyenne"});
    static constexpr auto others = std::to_array<std::string_view>(
        {"min", "max", "minimum", "maximum", "median", "count", "std", "stdev", "stddev"});
    const auto among = [&](const auto& words) { return std::ranges::find(words, word) != words.end(); };
    return among(sums)     ? Summary::sum
           : among(means)  ? Summary::mean
           : among(others) ? Summary::other
                           : Summary::none;
}

Summary summary_in(std::string_view text) {
    const auto is_letter = [](char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80) != 0; };
    Summary found = Summary::none;
    for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
        const auto* const end = std::find_if_not(at, text.end(), is_letter);
        // The "e" of each exponent is not worth a look.
        if (end - at > 1) found = std::max(found, summary_named(lower_case({at, end})));
        at = end;
    }
    return found;
}

/// A number as a spreadsheet shows it, with how far that may be from the value behind it.
struct Shown {
    double value = 0;
    double slack = 0;
};

struct Figures {
    RowPlace place;
    Summary summary = Summary::none;
    /// Its label is just "Total" or the like, so less is asked of its numbers.
    bool is_plain_total = false;
    std::vector<Shown> numbers;
};

/// The sums of the columns over some rows.
class ColumnSums {
public:
    explicit ColumnSums(size_t width) : sums_(width), peaks_(width), magnitudes_(width) {}

    void add(const Figures& row) {
        for (size_t i = 0; i < sums_.size(); ++i) {
            if (std::isnan(row.numbers[i].value)) continue;
            sums_[i] += row.numbers[i].value;
            magnitudes_[i] += std::abs(row.numbers[i].value);
            peaks_[i] = std::max(peaks_[i], std::abs(row.numbers[i].value));
        }
        ++rows_;
    }

    /// The share of the columns in which `row` is the `summary`. The sum of zeros and the mean of a constant
    /// prove nothing, so such columns do not count.
    double agreement(const Figures& row, Summary summary) const {
        if (rows_ == 0 || summary < Summary::mean) return 0;
        double columns = 0;
        double agreeing = 0;
        for (size_t i = 0; i < sums_.size(); ++i) {
            const double spread = peaks_[i] * static_cast<double>(rows_) - magnitudes_[i];
            if (peaks_[i] == 0 || (summary == Summary::mean && spread <= 1e-9 * magnitudes_[i])) continue;
            const double wanted = sums_[i] / (summary == Summary::mean ? static_cast<double>(rows_) : 1);
            ++columns;
            agreeing += std::abs(row.numbers[i].value - wanted) <= row.numbers[i].slack ? 1 : 0;
        }
        return agreeing / std::max(columns, 1.0);
    }

    bool are_summed_up_by(const Figures& row) const {
        return (rows_ > 1 || row.is_plain_total) && agreement(row, row.summary) >= 0.5;
    }

    bool are_exceeded_by(const Figures& row) const {
        return std::ranges::equal(row.numbers, peaks_,
                                  [](Shown number, double peak) { return std::abs(number.value) > peak; });
    }

private:
    std::vector<double> sums_;
    std::vector<double> peaks_;
    std::vector<double> magnitudes_;
    uint64_t rows_ = 0;
};

bool is_labelled_total(const Row& row) {
    for (size_t column = 0; column < row.width; ++column) {
        std::string label = lower_case(row.cell(column));
        std::erase_if(label, [](char c) { return c == ' ' || c == ':'; });
        if (label == "total" || label == "totals" || label == "grandtotal" || label == "subtotal")
            return true;
    }
    return false;
}

Figures figures_of(const Row& row, uint64_t number, const TableIndex& index) {
    Figures figures{{number, row.start}, summary_in(row.text), is_labelled_total(row), {}};
    for (size_t place = 0; place < index.width(); ++place) {
        const std::string_view cell = row.cell(index.column(place));
        const double value =
            to_real(parse_cell(cell, index.decimal_mark, Scalar::f64).value_or(Value::real(NAN)), {});
        const size_t mark = cell.find(index.decimal_mark);
        const bool has_decimals = mark != std::string_view::npos;
        // The rows above were rounded too, so a sum with decimals may be off by more than its last digit.
        const double digit = has_decimals ? std::pow(0.1, cell.size() - mark - 1) : 1;
        figures.numbers.push_back({value, digit / 2 + (has_decimals ? 1e-3 * std::abs(value) : 0)});
    }
    return figures;
}

}  // namespace

bool has_summary_word(const Row& row) {
    return summary_in(row.text) >= Summary::mean;
}

bool lacks_label(const Row& row, const Row& first, const TableDialect& dialect) {
    for (size_t column = 0; column < dialect.columns; ++column) {
        if (row.cell(column).empty() && !first.cell(column).empty()) return true;
    }
    return false;
}

std::vector<RowPlace> find_totals(const InputFile& file, const TableIndex& index) {
    std::vector<RowPlace> totals;
    ColumnSums all(index.width());
    ColumnSums group = all;
    Row first;
    Figures top;
    LineReader lines(file, index.dialect.body);
    Row row;
    for (uint64_t number = 0; number < index.rows && read_data_row(lines, index.dialect.separator, row);
         ++number) {
        const Figures figures = figures_of(row, number, index);
        if (number == 0) std::tie(first, top) = std::tie(row, figures);
        // A closing "Total" may have gone stale, or count rows that were filtered out.
        const bool closes_table =
            number + 1 == index.rows && number > 1 &&
            ((figures.is_plain_total && all.are_exceeded_by(figures)) ||
             (lacks_label(row, first, index.dialect) && all.agreement(figures, Summary::sum) == 1));
        if (closes_table || all.are_summed_up_by(figures) || group.are_summed_up_by(figures)) {
            totals.push_back(figures.place);
            group = ColumnSums(index.width());
        } else if (figures.summary == Summary::none) {
            all.add(figures);
            group.add(figures);
        }
    }
    if (all.are_summed_up_by(top)) totals.insert(totals.begin(), top.place);
    return totals;
}

}  // namespace clpipe
