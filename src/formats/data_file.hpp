#pragma once

#include <memory>
#include <optional>

#include "formats/data_source.hpp"

namespace clpipe {

enum class FileFormat { npy, png, table, raw };

struct DataFile {
    Path path;
    /// Absent when the extension decides.
    std::optional<FileFormat> format;
    Span span;
    double scale = 1;
};

FileFormat format_of(const DataFile& file);

/// The type and shape for a buffer that leaves them to its file. `type` may be null.
ArrayLayout buffer_layout_of(const DataFile& file, const Type& type);
/// The same for an image; what the declaration gives is passed in, and the rest is null.
ImageInfo image_info_of(const DataFile& file, const ChannelOrder* order, const ChannelType* type);

/// With an `offset`, the file may hold more than the target.
std::shared_ptr<const DataSource> open_file(const DataFile& file, const DataTarget& target,
                                            std::optional<uint64_t> offset = {});

/// Writes one file atomically. Each `begin_array` after the first appends along the first axis.
class ArrayWriter {
public:
    virtual ~ArrayWriter() = default;

    virtual void begin_array(const ArrayLayout& layout) = 0;
    /// Takes the elements of the current array in any order and from any number of threads.
    virtual void write(Range elements, const std::byte* bytes) = 0;
    /// Encodes what is left and renames the file into place.
    virtual void commit() = 0;
};

std::unique_ptr<ArrayWriter> create_file(const DataFile& file, const std::optional<ImageFormat>& image);

/// Fails if the format cannot hold `layout`, or cannot be appended to. Touches no file.
void check_savable(const DataFile& file, const ArrayLayout& layout, bool append,
                   const std::optional<ImageFormat>& image = {});

void save_array(const DataFile& file, const HostArray& array, const std::optional<ImageFormat>& image);

}  // namespace clpipe
