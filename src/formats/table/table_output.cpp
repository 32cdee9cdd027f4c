#include <cstring>

#include "base/text.hpp"
#include "formats/elements.hpp"
#include "formats/formats.hpp"
#include "formats/table/header.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// Rows have no fixed length, so each array is gathered before any of it is written.
class TableWriter final : public Encoder {
public:
    explicit TableWriter(const DataFile& file)
        : file_(file), output_(file.path, file.span), separator_(separator_of(file)) {}

    void begin_array(const ArrayLayout& layout) override {
        const bool is_first = !total_.type;
        total_ = appended(total_, layout, file_);
        if (is_first) {
            leaves_ = leaves_of(layout.type);
            write_header();
        } else {
            write_rows();
        }
        array_ = HostArray::allocate(layout);
    }

    void write(Range elements, const std::byte* bytes) override {
        std::memcpy(array_.element(elements.begin), bytes, elements.size() * total_.type->size);
    }

    void commit() override {
        write_rows();
        output_.commit();
    }

private:
    void write_header() {
        if (with_lanes_as_axes(total_).type->kind != TypeInfo::Kind::record) return;
        std::string text;
        for (const Member& leaf : leaves_) {
            // A field that came from a .npy file may have any name.
            const std::string name = column_name(leaf);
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

    DataFile file_;
    AtomicFile output_;
    char separator_;
    ArrayLayout total_;
    std::vector<Member> leaves_;
    HostArray array_;
};

}  // namespace

void check_table(const SaveRequest& request, const ArrayLayout& layout) {
    check_unions(request.file, *layout.type);
}

std::unique_ptr<Encoder> create_table(const SaveRequest& request) {
    return std::make_unique<TableWriter>(request.file);
}

}  // namespace clpipe
