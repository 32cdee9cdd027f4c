#include <fmt/format.h>

#include "data/compare.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// Lays an array out as NumPy does.
class ArrayPrinter {
public:
    explicit ArrayPrinter(const HostArray& array)
        : array_(array),
          shape_(array.layout.shape),
          is_large_(saturating_multiply(array.layout.count(), leaf_count(*array.layout.type)) > most_values) {
    }

    std::string text() {
        // The first pass finds the width that lines the columns up.
        if (shape_.size() > 1) part(0, 0);
        return part(0, 0);
    }

private:
    static constexpr uint64_t most_values = 1000;
    static constexpr uint64_t edge_items = 3;
    static constexpr size_t line_width = 100;

    std::string element(uint64_t flat) {
        const std::string value = to_string(load(array_.layout.type, array_.element(flat)));
        if (shape_.size() > 1 && array_.layout.type->kind == TypeInfo::Kind::scalar)
            width_ = std::max(width_, value.size());
        return fmt::format("{:>{}}", value, width_);
    }

    /// `outer` is the flat index over the axes before `axis`.
    std::string part(size_t axis, uint64_t outer) {
        if (axis == shape_.size()) return element(outer);
        const uint64_t extent = shape_[axis];
        const bool is_row = axis + 1 == shape_.size() && array_.layout.type->kind != TypeInfo::Kind::record;
        std::string text = "[";
        size_t line_start = 0;
        for (uint64_t i = 0; i < extent; ++i) {
            const bool skips = is_large_ && i == edge_items && extent > 2 * edge_items;
            const std::string item = skips ? "..." : part(axis + 1, outer * extent + i);
            if (skips) i = extent - edge_items - 1;
            if (i > 0 && is_row && text.size() - line_start + item.size() < line_width) {
                text += ", ";
            } else if (i > 0) {
                text += axis + 2 < shape_.size() ? ",\n\n" : ",\n";
                line_start = text.size();
                text.append(axis + 1, ' ');
            }
            text += item;
        }
        return text + "]";
    }

    const HostArray& array_;
    const Shape& shape_;
    bool is_large_;
    size_t width_ = 1;
};

}  // namespace

std::string format_array(const HostArray& array) {
    return array.layout.count() == 0 ? "[]" : ArrayPrinter(array).text();
}

}  // namespace clpipe
