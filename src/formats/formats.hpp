#pragma once

#include "formats/data_file.hpp"
#include "formats/input_file.hpp"

// Each file format answers the same four questions, which data_file.hpp describes.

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

/// A format's part of an `ArrayWriter`, whose methods these mirror.
class Encoder {
public:
    virtual ~Encoder() = default;

    /// Returns the part of `scale` that the caller must apply to the values.
    virtual double take_scale(double scale) { return scale; }
    virtual void begin_array(const ArrayLayout& layout) = 0;
    virtual void write(Range elements, const std::byte* bytes) = 0;
    virtual void commit() = 0;
};

ArrayLayout npy_layout(const InputPtr& input, const Type& type);
std::shared_ptr<const DataSource> open_npy(const FileRequest& request);
void check_npy(const SaveRequest& request, const ArrayLayout& layout);
std::unique_ptr<Encoder> create_npy(const SaveRequest& request);

ArrayLayout raw_layout(const InputPtr& input, const Type& type);
std::shared_ptr<const DataSource> open_raw(const FileRequest& request);
std::unique_ptr<Encoder> create_raw(const SaveRequest& request);

ArrayLayout table_layout(const InputPtr& input, const Type& type);
std::shared_ptr<const DataSource> open_table(const FileRequest& request);
void check_table(const SaveRequest& request, const ArrayLayout& layout);
std::unique_ptr<Encoder> create_table(const SaveRequest& request);

ArrayLayout png_layout(const InputPtr& input, const Type& type);
std::shared_ptr<const DataSource> open_png(const FileRequest& request);
void check_png(const SaveRequest& request, const ArrayLayout& layout);
std::unique_ptr<Encoder> create_png(const SaveRequest& request);

/// Fails for a union whose first field, which is all that a format with fields keeps, loses bytes.
void check_unions(const DataFile& file, const TypeInfo& type);

/// `total` with `next` appended along the first axis. A null type stands for nothing yet.
ArrayLayout appended(const ArrayLayout& total, const ArrayLayout& next, const DataFile& file);

}  // namespace clpipe
