#include <cstring>

#include "formats/conversion.hpp"
#include "formats/elements.hpp"
#include "formats/formats.hpp"

namespace clpipe {
namespace {

/// The part of an array that one call of `write` brings.
class WrittenPart final : public DataSource {
public:
    WrittenPart(uint64_t first, const std::byte* bytes, uint64_t size)
        : first_(first), bytes_(bytes), size_(size) {}

    void produce(Range elements, std::byte* out) const override {
        std::memcpy(out, bytes_ + (elements.begin - first_) * size_, elements.size() * size_);
    }

private:
    uint64_t first_;
    const std::byte* bytes_;
    uint64_t size_;
};

class ScaledWriter final : public ArrayWriter {
public:
    ScaledWriter(std::unique_ptr<ArrayWriter> writer, DataFile file)
        : writer_(std::move(writer)), file_(std::move(file)) {}

    void begin_array(const ArrayLayout& layout) override {
        layout_ = layout;
        writer_->begin_array(layout);
    }

    void write(Range elements, const std::byte* bytes) override {
        const uint64_t size = layout_.type->size;
        const auto part = std::make_shared<WrittenPart>(elements.begin, bytes, size);
        const auto scaled =
            converted({layout_, part, "the data", file_.span}, {layout_, ""}, {{}, file_.scale, true});
        const uint64_t length = std::min(4 * piece_length(size), elements.size());
        std::vector<std::byte> piece_bytes(length * size);
        for_each_piece(elements, length, [&](Range piece) {
            scaled->produce(piece, piece_bytes.data());
            writer_->write(piece, piece_bytes.data());
        });
    }

    void commit() override { writer_->commit(); }

private:
    std::unique_ptr<ArrayWriter> writer_;
    DataFile file_;
    ArrayLayout layout_;
};

}  // namespace

std::unique_ptr<ArrayWriter> scaled_writer(std::unique_ptr<ArrayWriter> writer, const DataFile& file) {
    return std::make_unique<ScaledWriter>(std::move(writer), file);
}

}  // namespace clpipe
