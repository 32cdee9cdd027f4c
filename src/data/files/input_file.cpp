#include "data/files/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/words.hpp"

namespace clpipe {
namespace {

std::string errno_text() {
    return std::generic_category().message(errno);
}

std::string advice_on_missing(const Path& path) {
    constexpr size_t most_candidates = 1000;
    std::vector<std::string> names;
    std::error_code problem;
    for (std::filesystem::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".",
                                                   problem);
         !problem && entry != end(entry) && names.size() < most_candidates; entry.increment(problem)) {
        names.push_back(entry->path().filename().string());
    }
    if (const auto near = nearest(path.filename().string(), names)) return "did you mean '" + *near + "'?";
    if (path.string().find('\\') != std::string::npos) return "separate folders with /, not with \\";
    return "inputs are relative to the pipeline file; a path from --set is relative to the working directory";
}

class FileElements final : public DataSource {
public:
    FileElements(InputPtr file, uint64_t start, uint64_t size)
        : file_(std::move(file)), start_(start), size_(size) {}

    void produce(Range elements, std::byte* out) const override {
        file_->read(start_ + elements.begin * size_, {out, elements.size() * size_});
    }

private:
    InputPtr file_;
    uint64_t start_;
    uint64_t size_;
};

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const Path& path, Span named_at)
    : path_(path),
      named_at_(std::move(named_at)),
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) {
        const bool is_missing = errno == ENOENT;
        Diagnostic problem = unreadable(errno_text());
        fail(is_missing ? problem.help(advice_on_missing(path)) : problem);
    }
    struct stat status {};
    if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor_);
        fail(unreadable(S_ISDIR(status.st_mode) ? "it is a folder" : "it is a pipe or a device")
                 .help("name a regular file"));
    }
    size_ = status.st_size;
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
        if (count < 0) fail(unreadable(errno_text()));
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
    if (bytes == MAP_FAILED) fail(unreadable(errno_text()));
    return {static_cast<std::byte*>(bytes), [size = size_](std::byte* start) { munmap(start, size); }};
}

Diagnostic InputFile::damaged(const std::string& problem) const {
    return error("damaged-file", named_at_, name() + " " + problem);
}

Diagnostic InputFile::unreadable(const std::string& reason) const {
    return error("cannot-read", named_at_, fmt::format("cannot read {}: {}", name(), reason));
}

std::shared_ptr<const DataSource> file_elements(InputPtr file, uint64_t start, uint64_t element_size) {
    return std::make_shared<FileElements>(std::move(file), start, element_size);
}

}  // namespace clpipe
