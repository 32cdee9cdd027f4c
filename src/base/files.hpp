#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"

namespace clpipe {

using Path = std::filesystem::path;

/// Where `path` leads: absolute, with every `.`, `..` and symbolic link resolved, so that two spellings of
/// one file are equal. The file need not exist, nor need the target of a link. Never fails.
Path path_identity(const Path& path);

/// The folder of the file that `place` is in, where the paths that are written there start.
Path folder_of(const Span& place);

/// The error for a file that the system would not open or read.
Diagnostic cannot_read(const Path& path, const Span& named_at, int error_number);

/// Fails with `cannot-read` or `file-too-large` at `named_at`.
std::string read_file(const Path& path, const Span& named_at, uint64_t max_bytes);

/// An output that appears all at once, in `commit`. Every failure is `cannot-write` at `named_at`.
///
/// A regular file is renamed into place, so the earlier file stays whole until then, and lends the new one
/// its mode. Where the file system allows, it has no name before that, so even a killed process leaves
/// nothing behind. Missing folders are created, and a symbolic link is followed, never replaced.
///
/// A stream (a FIFO, a device, or an open descriptor such as /dev/stdout) cannot be replaced or written
/// out of order, so its bytes are gathered in memory and sent by `commit`. Nothing waits for a reader
/// before that.
class AtomicFile {
public:
    AtomicFile(Path path, Span named_at);
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile();

    /// Threads may write different parts at once.
    void write_at(uint64_t offset, std::span<const std::byte> bytes) const;
    void append(std::string_view text);
    void commit();

private:
    void open_temporary();
    void send_to_stream() const;
    [[noreturn]] void fail_with(int error_number) const;

    Path path_;
    Span named_at_;
    /// Where `path_` leads.
    Path target_;
    /// Empty for a stream.
    Path temporary_;
    bool has_name_ = false;
    int descriptor_ = -1;
    uint64_t appended_ = 0;
};

/// A new folder under TMPDIR, which goes away with all that it holds.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    /// Absolute.
    const Path& path() const { return path_; }

private:
    Path path_;
};

void write_file(const Path& path, std::string_view text, const Span& named_at = {});

/// Writes all of `text`, and gives an error number or 0. It waits for a slow reader, even if the parent
/// process has made the stream non-blocking. A signal may end the wait, with EINTR.
int write_to_stream(int descriptor, std::string_view text);

/// clpipe's folder under XDG_CACHE_HOME; empty when there is no home to put it in.
Path cache_folder();

}  // namespace clpipe
