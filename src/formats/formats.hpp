#pragma once

#include "formats/data_file.hpp"
#include "formats/input_file.hpp"

namespace clpipe {

struct FileRequest {
    InputPtr input;
    const DataTarget& target;
    std::optional<uint64_t> offset;
    double scale = 1;
};

struct SaveRequest {
    DataFile file;
    std::optional<ImageFormat> image;
};

/// What each file format provides for the functions of data_file.hpp.
struct Codec {
    ArrayLayout (*layout)(const InputPtr& input, const Type& type);
    std::shared_ptr<const DataSource> (*open)(const FileRequest& request);
    /// Fails if the format cannot hold `layout`. Null when it holds anything.
    void (*check)(const SaveRequest& request, const ArrayLayout& layout);
    std::unique_ptr<ArrayWriter> (*create)(const SaveRequest& request);
};

extern const Codec npy_codec;
extern const Codec png_codec;
extern const Codec table_codec;
extern const Codec raw_codec;

template <typename Writer>
std::unique_ptr<ArrayWriter> make_writer(const SaveRequest& request) {
    return std::make_unique<Writer>(request);
}

/// The `check` of a format with fields. It keeps only a union's first field, which must then lose no bytes.
void check_unions(const SaveRequest& request, const ArrayLayout& layout);

}  // namespace clpipe
