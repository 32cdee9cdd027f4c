
#include <algorithm>

#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/formats.hpp"
#include "formats/npy/npy_header.hpp"

namespace clpipe {
namespace {

/// Gathers row-major elements from a file whose first axis varies fastest.
std::shared_ptr<const DataSource> fortran_elements(const InputFile& file, const NpyHeader& header) {
    return source_of([bytes = file.map(), header](Range elements, std::byte* out) {
        const uint64_t size = header.layout.type->size;
        const Shape& shape = header.layout.shape;
        const uint64_t rows = header.layout.count() / shape.back();
        for (uint64_t next = elements.begin; next < elements.end;) {
            const uint64_t count = std::min(shape.back() - next % shape.back(), elements.end - next);
            uint64_t position = 0;
            uint64_t rest = next;
            for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
                position = position * shape[axis] + rest % shape[axis];
            }
            copy_strided(bytes.get() + header.data_start + position * size, rows * size,
                         out + (next - elements.begin) * size, size, size, count);
            next += count;
        }
    });
}

std::shared_ptr<const DataSource> little_endian(std::shared_ptr<const DataSource> source,
                                                const NpyHeader& header) {
    return source_of([source = std::move(source), header](Range elements, std::byte* out) {
        source->produce(elements, out);
        for (uint64_t i = 0, size = header.layout.type->size; i < elements.size(); ++i, out += size) {
            for (const Range& number : header.swapped) std::reverse(out + number.begin, out + number.end);
        }
    });
}

StoredData npy_contents(const InputPtr& input) {
    const NpyHeader header = read_npy_header(*input);
    const ArrayLayout& layout = header.layout;
    std::shared_ptr<const DataSource> source = file_elements(input, header.data_start, layout.type->size);
    if (header.fortran_order && layout.shape.size() > 1 && layout.count() > 0) {
        source = fortran_elements(*input, header);
    }
    if (!header.swapped.empty()) source = little_endian(source, header);
    return {layout, source, input->name(), input->span()};
}

/// The type with the same fields, laid out by the rules of OpenCL C.
Type opencl_layout_of(const Type& type, const InputFile& input) {
    if (type->kind == TypeInfo::Kind::unshareable) {
        fail(error("data-type", input.span(),
                   input.name() + " holds '" + type->name + "', which OpenCL has no type for")
                 .help("save numbers only, or declare a `type` with just the numeric fields"));
    }
    if (type->kind == TypeInfo::Kind::array)
        return array_type(opencl_layout_of(type->element, input), type->count);
    if (type->kind != TypeInfo::Kind::record) return type;
    std::vector<Field> fields = type->fields;
    for (Field& field : fields) field.type = opencl_layout_of(field.type, input);
    return struct_type({type->name, input.span()}, std::move(fields));
}

class NpyWriter final : public ArrayWriter {
public:
    explicit NpyWriter(const SaveRequest& request)
        : ArrayWriter(request.file), output_(file_.path, file_.span) {}

    void start_array() override {
        if (!total_.type) {
            leaves_ = leaves_of(layout_.type);
            for (const Member& leaf : leaves_) packed_size_ += leaf.type->size;
            part_.end = format_npy_header(layout_).size();
        }
        total_ = appended(total_, layout_, file_);
        part_ = {part_.end, part_.end + layout_.count() * packed_size_};
    }

    void encode(Range elements, const std::byte* bytes) override {
        const uint64_t size = total_.type->size;
        if (size == packed_size_)
            return output_.write_at(part_.begin + elements.begin * size, {bytes, elements.size() * size});
        const uint64_t length = std::min(4 * piece_length(size), elements.size());
        std::vector<std::byte> packed(length * packed_size_);
        for_each_piece(elements, length, [&](Range piece) {
            std::byte* column = packed.data();
            for (const Member& leaf : leaves_) {
                copy_strided(bytes + (piece.begin - elements.begin) * size + leaf.offset, size, column,
                             packed_size_, leaf.type->size, piece.size());
                column += leaf.type->size;
            }
            output_.write_at(part_.begin + piece.begin * packed_size_,
                             {packed.data(), piece.size() * packed_size_});
        });
    }

    void commit() override {
        const std::string header = format_npy_header(total_);
        output_.write_at(0, std::as_bytes(std::span(header)));
        output_.commit();
    }

private:
    AtomicFile output_;
    /// Where the current array lies in the file.
    Range part_;
    ArrayLayout total_;
    std::vector<Member> leaves_;
    uint64_t packed_size_ = 0;
};

ArrayLayout npy_layout(const InputPtr& input, const Type& type) {
    const StoredData stored = npy_contents(input);
    return layout_as(stored, type ? type : opencl_layout_of(stored.layout.type, *input));
}

std::shared_ptr<const DataSource> open_npy(const FileRequest& request) {
    const StoredData stored = npy_contents(request.input);
    warn_of_vector_for_scalar(stored, request.target);
    return converted(stored, request.target, {request.offset, request.scale});
}

}  // namespace

const Codec npy_codec{npy_layout, open_npy, check_unions, make_writer<NpyWriter>};

}  // namespace clpipe
