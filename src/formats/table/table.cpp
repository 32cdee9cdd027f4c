#include "formats/table/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "base/words.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/formats.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

std::shared_ptr<const DataSource> table_elements(const FileRequest& request,
                                                 std::shared_ptr<const TableIndex> index) {
    const Type& type = request.target.layout.type;
    return source_of([input = request.input, index = std::move(index), leaves = leaves_of(type),
                      size = type->size, offset = request.offset.value_or(0),
                      scale = request.scale](Range elements, std::byte* out) {
        if (elements.size() == 0) return;
        std::memset(out, 0, elements.size() * size);
        const uint64_t width = index->width();
        const uint64_t first = (offset + elements.begin) * leaves.size();
        const RowPlace& from =
            *std::prev(std::ranges::upper_bound(index->checkpoints, first / width, {}, &RowPlace::number));
        LineReader lines(*input, from.start);
        Row narrow;
        std::shared_ptr<const Row> wide;
        for (uint64_t number = from.number; number < first / width; ++number)
            read_scanned_row(lines, index->dialect.separator, narrow);
        for (uint64_t i = 0, count = elements.size() * leaves.size(); i < count; ++i) {
            const uint64_t place = (first + i) % width;
            if (i == 0 || place == 0) {
                if (index->is_wide()) {
                    wide = index->wide_row((first + i) / width, *input);
                } else {
                    read_scanned_row(lines, index->dialect.separator, narrow);
                }
            }
            const Member& leaf = leaves[i % leaves.size()];
            store_cell(wide ? *wide : narrow, index->column(place), index->decimal_mark, scale,
                       leaf.type->scalar, out + i / leaves.size() * size + leaf.offset, *input);
        }
    });
}

/// One row or one column is flat.
Shape shape_of_table(const TableIndex& index) {
    if (index.rows == 1 || index.width() == 1) return {index.rows * index.width()};
    return {index.rows, index.width()};
}

/// "value" above "1,5" and "2,25" may be a title above two columns, or the header of a single one.
bool may_be_one_column(const TableIndex& index) {
    const TableDialect& dialect = index.dialect;
    return dialect.separator == ',' && dialect.columns == 2 && dialect.picked.empty() &&
           (!dialect.heading || dialect.heading->width == 1);
}

/// A table has two axes, so an array of [2, 3, 4] may be written as [6, 4] or [2, 12]. Gives `wanted` if
/// `table` is such a form of it.
Shape unfolded(const Shape& table, const Shape& wanted) {
    uint64_t rows = 1;
    for (const uint64_t extent : wanted) {
        rows = saturating_multiply(rows, extent);
        if (rows == table[0] && element_count(table) == element_count(wanted)) return wanted;
    }
    return table;
}

/// Warns of the first total among the rows that the request reads.
void warn_of_totals(const TableIndex& index, const FileRequest& request) {
    const InputFile& input = *request.input;
    const ArrayLayout& layout = request.target.layout;
    const auto row_of = [&](uint64_t element) {
        return saturating_multiply(element, leaf_count(*layout.type)) / index.width();
    };
    const uint64_t end =
        request.offset ? row_of(saturating_add(*request.offset, layout.count())) : index.rows;
    const auto total =
        std::ranges::lower_bound(index.totals, row_of(request.offset.value_or(0)), {}, &RowPlace::number);
    if (total == index.totals.end() || total->number >= end) return;
    LineReader lines(input, total->start);
    Row row;
    read_row(lines, index.dialect.separator, row);
    request.target.warn(
        warning(
            "total-row", input.span(),
            fmt::format("line {} of {} looks like a total or a mean of other rows, but it is read as data",
                        total->start.line, input.name()))
            .note("the row is here", {row.span_of(0, input).file, 0, static_cast<uint32_t>(row.text.size())})
            .help("delete the row, or start it with # to leave it out"));
}

ArrayLayout table_layout(const InputPtr& input, const Type& type) {
    // Any cell fits when it is scaled by 0. `open_table` checks them with the real scale.
    const bool is_scalar = !type || type->kind == TypeInfo::Kind::scalar;
    const std::shared_ptr<const TableIndex> index = scan_table(*input, is_scalar ? nullptr : type, 0);
    const TableDialect& dialect = index->dialect;
    if (is_scalar && may_be_one_column(*index) && dialect.heading && dialect.heading->cells.size() == 1 &&
        index->suited != Scalar::f32) {
        fail(error("ambiguous-number", dialect.model.span_of(0, *input),
                   fmt::format("'{}' may be two columns, or one with decimal commas",
                               trimmed(dialect.model.text)))
                 .note("the file is read here", input->span())
                 .help("for two columns, give the buffer its `shape`; for one, name the file .tsv"));
    }
    const Type element = type ? type : numeric_type(index->suited);
    return layout_as(
        {{numeric_type(Scalar::f64), shape_of_table(*index)}, nullptr, input->name(), input->span()},
        element);
}

std::shared_ptr<const DataSource> open_table(const FileRequest& request) {
    const InputFile& input = *request.input;
    const ArrayLayout& layout = request.target.layout;
    const std::shared_ptr<const TableIndex> index = scan_table(input, layout.type, request.scale);
    if (request.target.warn) warn_of_totals(*index, request);
    const uint64_t scalars = leaf_count(*layout.type);
    const Shape element_axes = scalars > 1 ? Shape{scalars} : Shape();
    Shape wanted = layout.shape;
    if (scalars > 1) wanted.push_back(scalars);
    const Shape found = shape_of_table(*index);
    try {
        check_shape(found.size() == 1 || request.offset ? found : unfolded(found, wanted), element_axes,
                    request.target, request.offset,
                    fmt::format("{} holds {} of {}, which is {}", input.name(), counted(index->rows, "row"),
                                counted(index->width(), "column"), to_string(found)),
                    input.span());
    } catch (const Failure& failure) {
        if (!may_be_one_column(*index) || index->rows != layout.count()) throw;
        fail(Diagnostic(failure.diagnostic()).note("if its commas are decimal marks, name the file .tsv"));
    }
    return table_elements(request, index);
}

/// Rows have no fixed length, so each array is gathered before any of it is written.
class TableWriter final : public ArrayWriter {
public:
    explicit TableWriter(const SaveRequest& request)
        : ArrayWriter(request.file), output_(file_.path, file_.span), separator_(separator_of(file_)) {}

    void start_array() override {
        const bool is_first = !total_.type;
        const bool has_columns = is_table(format_of(file_));
        total_ = has_columns ? appended(total_, layout_, file_) : layout_;
        if (!is_first) write_rows();
        leaves_ = leaves_of(layout_.type);
        if (file_.header && !file_.header->empty())
            output_.append(*file_.header + (file_.header->ends_with('\n') ? "" : "\n"));
        if (is_first && has_columns) write_column_names();
        array_ = HostArray::allocate(layout_);
    }

    void encode(Range elements, const std::byte* bytes) override {
        std::memcpy(array_.element(elements.begin), bytes, elements.size() * total_.type->size);
    }

    void commit() override {
        write_rows();
        output_.commit();
    }

private:
    void write_column_names() {
        if (unpacked(total_).type->kind != TypeInfo::Kind::record) return;
        std::string text;
        for (const Member& leaf : leaves_) {
            // A field that came from a .npy file may have any name.
            const std::string name = leaf.name();
            const bool is_plain = name.find_first_of("\",;|# \t") == std::string::npos;
            text += (is_plain ? name : '"' + replace_all(name, '"', "\"\"") + '"') + separator_;
        }
        text.back() = '\n';
        output_.append(text);
    }

    void write_rows() {
        constexpr size_t flush_bytes = 1 << 20;
        const ArrayLayout& layout = array_.layout;
        const bool has_rows = layout.type->kind == TypeInfo::Kind::scalar && layout.shape.size() > 1;
        const uint64_t per_row = has_rows ? layout.shape.back() : 1;
        std::string text;
        for (uint64_t element = 0, count = layout.count(); element < count; ++element) {
            for (const Member& leaf : leaves_) {
                text += to_string(load(leaf.type->scalar, array_.element(element) + leaf.offset));
                text += separator_;
            }
            if ((element + 1) % per_row == 0) text.back() = '\n';
            if (text.size() < flush_bytes) continue;
            output_.append(text);
            text.clear();
        }
        output_.append(text);
    }

    AtomicFile output_;
    char separator_;
    ArrayLayout total_;
    std::vector<Member> leaves_;
    HostArray array_;
};

}  // namespace

const Codec table_codec{table_layout, open_table, check_unions, create_table};

std::unique_ptr<ArrayWriter> create_table(const SaveRequest& request) {
    return make_writer<TableWriter>(request);
}

}  // namespace clpipe
