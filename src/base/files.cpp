#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/words.hpp"

namespace clpipe {
namespace {

std::string reason_for(int error_number) {
    return std::generic_category().message(error_number);
}

/// `weakly_canonical` will not do: it stops following links at the first name that does not exist.
Path resolved(Path place, const Path& path, int& links_left) {
    for (const Path& name : path) {
        if (name.empty() || name == ".") continue;
        place = name == ".." ? place.parent_path() : place / name;
        std::error_code not_a_link;
        const Path target = std::filesystem::read_symlink(place, not_a_link);
        if (!not_a_link && links_left-- > 0) place = resolved(place.parent_path(), target, links_left);
    }
    return place;
}

}  // namespace

Path path_identity(const Path& path) {
    std::error_code ignored;
    int links_left = 40;  // Linux's own limit, which ends a loop of links.
    return resolved(std::filesystem::current_path(ignored), path, links_left);
}

Diagnostic cannot_read(const Path& path, const Span& named_at, int error_number) {
    Diagnostic problem = error("cannot-read", named_at,
                               fmt::format("cannot read '{}': {}", path.string(), reason_for(error_number)));
    if (error_number != ENOENT) return problem;
    if (path.native().find('\\') != std::string::npos) return problem.help("write / between folders");
    std::vector<std::string> neighbours;
    std::error_code ignored;
    for (const auto& entry :
         std::filesystem::directory_iterator(path.has_parent_path() ? path.parent_path() : ".", ignored)) {
        neighbours.push_back(entry.path().filename().string());
    }
    std::sort(neighbours.begin(), neighbours.end());
    if (const auto meant = nearest(path.filename().string(), neighbours))
        return problem.help("did you mean '" + *meant + "'?");
    return named_at ? problem.help("a path is relative to the file that names it, unless it comes from --set")
                    : problem;
}

std::string read_file(const Path& path, const Span& named_at, uint64_t max_bytes) {
    const auto fail_to_read = [&] { fail(cannot_read(path, named_at, errno)); };
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) fail_to_read();
    std::string text;
    std::array<char, 65536> block;
    while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
        text.append(block.data(), count);
        if (text.size() > max_bytes) {
            fail(error("file-too-large", named_at,
                       fmt::format("'{}' is larger than the limit of {} bytes", path.string(), max_bytes)));
        }
    }
    if (std::ferror(file.get()) != 0) fail_to_read();
    return text;
}

AtomicFile::AtomicFile(Path path, Span named_at) : path_(std::move(path)), named_at_(std::move(named_at)) {
    static std::atomic<uint64_t> serial;
    const Path folder = path_.has_parent_path() ? path_.parent_path() : ".";
    temporary_ = folder / fmt::format(".clpipe-{}-{}.tmp", getpid(), serial++);
    std::error_code problem;
    std::filesystem::create_directories(folder, problem);
    if (problem) fail_with(problem.value());
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
    descriptor_ = open(temporary_.c_str(), O_CREAT | O_TRUNC | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_with(errno);
    has_name_ = true;
}

AtomicFile::~AtomicFile() {
    if (descriptor_ >= 0) close(descriptor_);
    if (has_name_) unlink(temporary_.c_str());
}

void AtomicFile::write_at(uint64_t offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail_with(errno);
        offset += count;
        bytes = bytes.subspan(count);
    }
}

void AtomicFile::append(std::string_view text) {
    write_at(appended_, std::as_bytes(std::span(text)));
    appended_ += text.size();
}

void AtomicFile::commit() {
    if (!has_name_) {
        const std::string link = fmt::format("/proc/self/fd/{}", descriptor_);
        if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
            fail_with(errno);
        has_name_ = true;
    }
    // Network file systems report a full disk only on closing.
    if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
    if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_with(errno);
    has_name_ = false;
}

void AtomicFile::fail_with(int error_number) const {
    fail(error("cannot-write", named_at_,
               fmt::format("cannot write '{}': {}", path_.string(), reason_for(error_number)))
             .exits(ExitStatus::broken));
}

void write_file(const Path& path, std::string_view text, const Span& named_at) {
    AtomicFile file(path, named_at);
    file.append(text);
    file.commit();
}

Path cache_folder() {
    // The XDG specification says to ignore a relative path.
    const char* cache = std::getenv("XDG_CACHE_HOME");
    if (cache != nullptr && cache[0] == '/') return Path(cache) / "clpipe";
    const char* home = std::getenv("HOME");
    return home != nullptr && home[0] == '/' ? Path(home) / ".cache" / "clpipe" : Path();
}

}  // namespace clpipe
