#include <cstring>

#include "formats/convert/columns.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/formats.hpp"
#include "formats/npy/npy_header.hpp"

namespace clpipe {
namespace {

/// Gathers row-major elements from a file whose first axis varies fastest.
class FortranElements final : public DataSource {
public:
    FortranElements(const InputFile& file, const NpyHeader& header)
        : bytes_(file.map()), start_(header.data_start), layout_(header.layout) {}

    void produce(Range elements, std::byte* out) const override {
        const uint64_t size = layout_.type->size;
        const Shape& shape = layout_.shape;
        const uint64_t rows = layout_.count() / shape.back();
        for (uint64_t next = elements.begin; next < elements.end;) {
            const uint64_t count = std::min(shape.back() - next % shape.back(), elements.end - next);
            uint64_t position = 0;
            uint64_t rest = next;
            for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
                position = position * shape[axis] + rest % shape[axis];
            }
            copy_strided(bytes_.get() + start_ + position * size, rows * size,
                         out + (next - elements.begin) * size, size, size, count);
            next += count;
        }
    }

private:
    std::shared_ptr<const std::byte> bytes_;
    uint64_t start_;
    ArrayLayout layout_;
};

class SwappedElements final : public DataSource {
public:
    SwappedElements(std::shared_ptr<const DataSource> source, const NpyHeader& header)
        : source_(std::move(source)), swapped_(header.swapped), size_(header.layout.type->size) {}

    void produce(Range elements, std::byte* out) const override {
        source_->produce(elements, out);
        for (uint64_t i = 0; i < elements.size(); ++i, out += size_) {
            for (const Range& number : swapped_) std::reverse(out + number.begin, out + number.end);
        }
    }

private:
    std::shared_ptr<const DataSource> source_;
    std::vector<Range> swapped_;
    uint64_t size_;
};

StoredData npy_contents(const InputPtr& input) {
    const NpyHeader header = read_npy_header(*input);
    const ArrayLayout& layout = header.layout;
    std::shared_ptr<const DataSource> source = file_elements(input, header.data_start, layout.type->size);
    if (header.fortran_order && layout.shape.size() > 1 && layout.count() > 0) {
        source = std::make_shared<FortranElements>(*input, header);
    }
    if (!header.swapped.empty()) source = std::make_shared<SwappedElements>(source, header);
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

class NpyWriter final : public Encoder {
public:
    explicit NpyWriter(const SaveRequest& request) : file_(request.file), output_(file_.path, file_.span) {}

    void begin_array(const ArrayLayout& layout) override {
        if (!total_.type) {
            leaves_ = leaves_of(layout.type);
            for (const Member& leaf : leaves_) packed_size_ += leaf.type->size;
            part_.end = format_npy_header(layout).size();
        }
        total_ = appended(total_, layout, file_);
        part_ = {part_.end, part_.end + layout.count() * packed_size_};
    }

    void write(Range elements, const std::byte* bytes) override {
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
    DataFile file_;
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

const Codec npy_codec{npy_layout, open_npy, check_unions, make_encoder<NpyWriter>};

}  // namespace clpipe
