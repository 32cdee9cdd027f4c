#include "formats/formats.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

namespace clpipe {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(DataFile file)
    : file_(std::move(file)), descriptor_(open(path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail(cannot_read(path(), span(), errno));
    struct stat status {};
    if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor_);
        if (S_ISDIR(status.st_mode)) fail(cannot_read(path(), span(), EISDIR));
        fail(error("cannot-read", span(), fmt::format("cannot read {}: it is a pipe or a device", name()))
                 .help("data is read more than once, so save it to a regular file first"));
    }
    size_ = status.st_size;
    // File times are coarse, so a file that has just changed could change again unseen.
    const auto changed =
        std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
    if (std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - changed) <
        std::chrono::milliseconds(20))
        return;
    version_ = fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, size_, status.st_ctim.tv_sec,
                           status.st_ctim.tv_nsec);
}

InputFile::~InputFile() {
    close(descriptor_);
}

void InputFile::read(uint64_t offset, std::span<std::byte> out) const {
    while (!out.empty()) {
        const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail(cannot_read(path(), span(), errno));
        if (count == 0)
            fail(damaged(fmt::format("is cut short: it ends before byte {}", offset + out.size())));
        offset += count;
        out = out.subspan(count);
    }
}

std::string InputFile::read_text(uint64_t offset, uint64_t count) const {
    std::string text(offset < size_ ? std::min(count, size_ - offset) : 0, '\0');
    read(offset, std::as_writable_bytes(std::span(text)));
    return text;
}

std::shared_ptr<const std::byte> InputFile::map() const {
    void* const bytes = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor_, 0);
    if (bytes == MAP_FAILED) fail(cannot_read(path(), span(), errno));
    return {static_cast<std::byte*>(bytes), [size = size_](std::byte* start) { munmap(start, size); }};
}

Diagnostic InputFile::damaged(const std::string& problem) const {
    return error("damaged-file", span(), name() + " " + problem);
}

std::shared_ptr<const DataSource> file_elements(InputPtr file, uint64_t start, uint64_t element_size) {
    return source_of([=, file = std::move(file)](Range elements, std::byte* out) {
        file->read(start + elements.begin * element_size, {out, elements.size() * element_size});
    });
}

}  // namespace clpipe
