#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/diagnostic.hpp"
#include "formats/data_file.hpp"

namespace clpipe {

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

}  // namespace clpipe
