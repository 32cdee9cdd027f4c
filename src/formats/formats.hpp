#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "formats/data_file.hpp"

namespace clpipe {

// What the formats have in common: the file that they read, and the functions that each provides.

/// An open file that any number of threads may read. It stays the same file if a `save` replaces it.
class InputFile {
public:
    /// Fails with `cannot-read`.
    explicit InputFile(DataFile file);
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile();

    const DataFile& declared() const { return file_; }
    const Path& path() const { return file_.path; }
    /// The path in quotes.
    std::string name() const { return "'" + path().string() + "'"; }
    const Span& span() const { return file_.span; }
    uint64_t size() const { return size_; }
    /// Changes whenever the contents may have. Empty when that cannot be promised.
    const std::string& version() const { return version_; }

    /// Fails if the file ends first.
    void read(uint64_t offset, std::span<std::byte> out) const;
    /// Shorter than `count` at the end of the file.
    std::string read_text(uint64_t offset, uint64_t count) const;
    /// The whole file, for reading out of order.
    std::shared_ptr<const std::byte> map() const;

    /// `problem` goes on from the file's name: "is not a PNG file".
    Diagnostic damaged(const std::string& problem) const;

private:
    DataFile file_;
    int descriptor_;
    uint64_t size_ = 0;
    std::string version_;
};

using InputPtr = std::shared_ptr<const InputFile>;

/// Elements of `element_size` bytes that lie one after another from byte `start` on.
std::shared_ptr<const DataSource> file_elements(InputPtr file, uint64_t start, uint64_t element_size);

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
extern const Codec picture_codec;
extern const Codec numbers_codec;
extern const Codec table_codec;
extern const Codec raw_codec;

struct SignedFormat {
    /// As `format` takes it, and as messages call it.
    std::string_view name;
    std::string_view noun;
};

/// The format that the first bytes of a file announce, if any.
std::optional<SignedFormat> format_by_signature(std::string_view start);

std::unique_ptr<ArrayWriter> create_table(const SaveRequest& request);

template <typename Writer>
std::unique_ptr<ArrayWriter> make_writer(const SaveRequest& request) {
    return std::make_unique<Writer>(request);
}

/// The `check` of a format with fields. It keeps only a union's first field, which must then lose no bytes.
void check_unions(const SaveRequest& request, const ArrayLayout& layout);

}  // namespace clpipe
