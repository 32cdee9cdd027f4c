#include <fmt/core.h>

#include "base/words.hpp"
#include "formats/conversion.hpp"
#include "formats/elements.hpp"
#include "formats/formats.hpp"

namespace clpipe {
namespace {

class RawWriter final : public Encoder {
public:
    explicit RawWriter(const DataFile& file) : output_(file.path, file.span) {}

    void begin_array(const ArrayLayout& layout) override {
        size_ = layout.type->size;
        padding_.emplace(*layout.type);
        part_ = {part_.end, part_.end + layout.bytes()};
    }

    void write(Range elements, const std::byte* bytes) override {
        if (padding_->empty())
            return output_.write_at(part_.begin + elements.begin * size_, {bytes, elements.size() * size_});
        // What a device leaves in padding differs from run to run, and the file should not.
        for_each_piece(elements, 4 * piece_length(size_), [&](Range piece) {
            const std::byte* const first = bytes + (piece.begin - elements.begin) * size_;
            std::vector<std::byte> cleared(first, first + piece.size() * size_);
            padding_->clear(cleared.data(), piece.size());
            output_.write_at(part_.begin + piece.begin * size_, cleared);
        });
    }

    void commit() override { output_.commit(); }

private:
    AtomicFile output_;
    /// Where the current array lies in the file.
    Range part_;
    uint64_t size_ = 0;
    std::optional<Padding> padding_;
};

[[noreturn]] void fail_with_raw_size(const InputFile& input, const TypeInfo& type, const std::string& but) {
    Diagnostic problem =
        error("wrong-shape", input.span(),
              fmt::format("{} has {}, {}", input.name(), counted(input.size(), "byte"), but));
    if (!Padding(type).empty()) {
        problem.note(
            fmt::format("raw elements have their padding, so each {} takes {} bytes", type.name, type.size));
    }
    fail(problem.help("check the type and the shape; if the file is not raw bytes, set `format`"));
}

}  // namespace

ArrayLayout raw_layout(const InputPtr& input, const Type& type) {
    if (input->size() == 0) fail(input->damaged("is empty").help("copy or save the file again"));
    const Type element = type ? type : numeric_type(Scalar::u8);
    if (element->size > 0 && input->size() % element->size == 0)
        return {element, {input->size() / element->size}};
    fail_with_raw_size(
        *input, *element,
        fmt::format("which is not a multiple of the {} bytes of one {}", element->size, element->name));
}

std::shared_ptr<const DataSource> open_raw(const FileRequest& request) {
    const InputFile& input = *request.input;
    const ArrayLayout& wanted = request.target.layout;
    if (!request.offset && input.size() != wanted.bytes()) {
        const bool is_whole = input.size() % wanted.type->size == 0;
        const std::string shape =
            is_whole ? "which is " + to_string(raw_layout(request.input, wanted.type)) + ", " : "";
        fail_with_raw_size(input, *wanted.type,
                           fmt::format("{}but '{}' is {} and takes {}", shape, request.target.name,
                                       to_string(wanted), wanted.bytes()));
    }
    return converted({raw_layout(request.input, wanted.type),
                      file_elements(request.input, 0, wanted.type->size), input.name(), input.span()},
                     request.target, {request.offset, request.scale});
}

std::unique_ptr<Encoder> create_raw(const SaveRequest& request) {
    return std::make_unique<RawWriter>(request.file);
}

}  // namespace clpipe
