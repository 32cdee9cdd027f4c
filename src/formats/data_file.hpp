// This folder moves arrays between files and memory, and knows nothing of expressions or devices.
// Each format (npy/, picture/, table/, numbers/, raw.cpp) is a `Codec`. Reading gives a `DataSource`, from
// which any thread can take any range of elements, so only a picture is held whole; convert/ turns what a
// file stores into the type and shape that is wanted. Writing goes through an `ArrayWriter`.

#pragma once

#include <memory>
#include <optional>

#include "formats/data_source.hpp"

namespace clpipe {

/// `csv`, `tsv` and `txt` are a `table` with commas, tabs or blanks between its cells.
enum class FileFormat { npy, png, table, raw, csv, tsv, txt, numbers, pgm, ppm, jpg };

struct DataFile {
    Path path;
    /// Absent when the extension decides.
    std::optional<FileFormat> format;
    Span span;
    double scale = 1;
    /// On reading raw bytes: where they start. With it, the file may hold more than the target.
    std::optional<uint64_t> skip;
    /// On taking the shape from a stream of numbers: how many of them to leave out.
    uint64_t numbers_before = 0;
    /// On saving: text to go before the data.
    std::optional<std::string> header;
};

inline bool is_table(FileFormat format) {
    return format == FileFormat::table || (format >= FileFormat::csv && format <= FileFormat::txt);
}

inline bool is_picture(FileFormat format) {
    return format == FileFormat::png || format >= FileFormat::pgm;
}

/// It has no shape of its own, so any arrays may follow one another in it.
inline bool is_shapeless(FileFormat format) {
    return format == FileFormat::raw || format == FileFormat::numbers;
}

/// Never `table`, but the kind of table, so that the result stands for the file under any other name.
FileFormat format_of(const DataFile& file);
/// The `format` to save `file` with. The name of a PGM or PPM file alone means raw bytes.
std::optional<FileFormat> format_for_saving(const DataFile& file);
/// The same for new data of `layout`, but a golden that is such a picture stays one.
std::optional<FileFormat> format_of_golden(const DataFile& golden, const ArrayLayout& layout);
/// A warning if `file` is named as a PGM or PPM file, but its header and the bytes of `layout` make none.
std::optional<Diagnostic> doubt_about_netpbm(const DataFile& file, const ArrayLayout& layout);
/// What a table is saved with. Reading finds the separator in the text.
char separator_of(const DataFile& file);

/// The type and shape for a buffer that leaves them to its file. `type` may be null.
ArrayLayout buffer_layout_of(const DataFile& file, const Type& type);
/// The same for an image; what the declaration gives is passed in, and the rest is null.
ImageInfo image_info_of(const DataFile& file, const ChannelOrder* order, const ChannelType* type,
                        std::optional<ImageKind> kind = {});
/// The image that holds `data` of `layout`, with whatever of it is declared. The channels of a `picture`
/// convert to any order.
ImageInfo image_holding(const Name& data, const ArrayLayout& layout, ImageFormat declared,
                        std::optional<ImageKind> kind, bool picture = false);

/// With an `offset`, the file may hold more than the target.
std::shared_ptr<const DataSource> open_file(const DataFile& file, const DataTarget& target,
                                            std::optional<uint64_t> offset = {});

/// Writes one file atomically. Each `begin_array` after the first appends along the first axis.
class ArrayWriter {
public:
    virtual ~ArrayWriter() = default;

    /// Every value of this array is multiplied by `scale`. Integers round to nearest.
    void begin_array(const ArrayLayout& layout, double scale, std::optional<std::string> header = {});
    /// Takes the elements of the current array in any order and from any number of threads.
    void write(Range elements, const std::byte* bytes);
    /// Encodes what is left and renames the file into place.
    virtual void commit() = 0;

protected:
    explicit ArrayWriter(DataFile file) : file_(std::move(file)) {}

    // Each format's part of `begin_array` and `write`. The elements come scaled, unless it does that itself.
    virtual void start_array() = 0;
    virtual void encode(Range elements, const std::byte* bytes) = 0;
    virtual bool scales_by_itself() const { return false; }

    /// With the scale, the header and the layout of the current array.
    DataFile file_;
    ArrayLayout layout_;
};

/// Ignores the scale and the header of `file`: each array brings its own.
std::unique_ptr<ArrayWriter> create_file(const DataFile& file, const std::optional<ImageFormat>& image);

/// Fails if the format cannot hold `layout`, or cannot be appended to. Touches no file.
void check_savable(const DataFile& file, const ArrayLayout& layout, bool append,
                   const std::optional<ImageFormat>& image = {});

/// `total` with `next` appended along the first axis. A null type stands for nothing yet.
ArrayLayout appended(const ArrayLayout& total, const ArrayLayout& next, const DataFile& file);

void save_array(const DataFile& file, const HostArray& array, const std::optional<ImageFormat>& image);

}  // namespace clpipe
