#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/words.hpp"

namespace clpipe {
namespace {

std::string reason_for(int error_number) {
    return std::generic_category().message(error_number);
}

/// Linux's own limit, which ends a loop of links.
constexpr int most_links = 40;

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

/// The /proc/PID/fd/N that `path` leads through, as /dev/stdout does; empty if there is none.
Path descriptor_link(Path path) {
    std::error_code not_a_link;
    for (int links = 0; links < most_links && !not_a_link; ++links) {
        const Path folder = path_identity(path.parent_path());
        if (folder.native().starts_with("/proc/") && folder.filename() == "fd")
            return folder / path.filename();
        path = folder / std::filesystem::read_symlink(path, not_a_link);
    }
    return {};
}

/// The N of this process's /proc/PID/fd/N, else -1.
int own_descriptor(const Path& link) {
    const std::string name = link.filename();
    int number = -1;
    if (link.parent_path() == path_identity("/proc/self/fd"))
        std::from_chars(name.data(), name.data() + name.size(), number);
    return number;
}

/// Copies all of the file `from`, and gives an error number or 0.
int copy_all(int from, int to) {
    std::array<char, 65536> block;
    for (off_t offset = 0;;) {
        const ssize_t count = pread(from, block.data(), block.size(), offset);
        if (count <= 0) return count == 0 ? 0 : errno;
        if (const int problem = write_to_stream(to, std::string_view(block.data(), count))) return problem;
        offset += count;
    }
}

}  // namespace

Path path_identity(const Path& path) {
    std::error_code ignored;
    int links_left = most_links;
    return resolved(std::filesystem::current_path(ignored), path, links_left);
}

Path folder_of(const Span& place) {
    return Path(place.file->name()).parent_path();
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

AtomicFile::AtomicFile(Path path, Span named_at)
    : path_(std::move(path)), named_at_(std::move(named_at)), target_(descriptor_link(path_)) {
    const bool is_descriptor = !target_.empty();
    if (!is_descriptor) target_ = path_identity(path_);
    struct stat earlier {};
    const bool exists = stat(target_.c_str(), &earlier) == 0;
    if (!exists && (errno != ENOENT || is_descriptor)) fail_with(errno);
    if (S_ISDIR(earlier.st_mode) || !path_.has_filename()) fail_with(EISDIR);
    if (!is_descriptor && (!exists || S_ISREG(earlier.st_mode))) {
        open_temporary();
        // Only root may give a file away, and some file systems have no modes; the data matters more.
        if (exists) std::ignore = fchown(descriptor_, earlier.st_uid, earlier.st_gid);
        if (exists) fchmod(descriptor_, earlier.st_mode & ACCESSPERMS);
        return;
    }
    if (const int own = own_descriptor(target_); own >= 0) {
        // No inherited descriptor closes on exec, so one that does is for clpipe's own use.
        if (fcntl(own, F_GETFD) != 0 || (fcntl(own, F_GETFL) & O_ACCMODE) == O_RDONLY) fail_with(EBADF);
    } else if (access(target_.c_str(), W_OK) != 0) {
        fail_with(errno);
    }
    descriptor_ = memfd_create("clpipe-output", MFD_CLOEXEC);
    if (descriptor_ < 0) fail_with(errno);
}

void AtomicFile::open_temporary() {
    static std::atomic<uint64_t> serial;
    const Path folder = target_.parent_path();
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

void AtomicFile::send_to_stream() const {
    // A duplicate shares its position with what the shell opened, where opening the path again would not.
    const int own = own_descriptor(target_);
    const int stream = own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, 0)
                                : open(target_.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (stream < 0) fail_with(errno);
    const int problem = copy_all(descriptor_, stream);
    close(stream);
    if (problem != 0) fail_with(problem);
}

void AtomicFile::commit() {
    if (temporary_.empty()) return send_to_stream();
    if (!has_name_) {
        const std::string link = fmt::format("/proc/self/fd/{}", descriptor_);
        if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
            fail_with(errno);
        has_name_ = true;
    }
    // Network file systems report a full disk only on closing.
    if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with(errno);
    has_name_ = false;
}

void AtomicFile::fail_with(int error_number) const {
    fail(error("cannot-write", named_at_,
               fmt::format("cannot write '{}': {}", path_.string(), reason_for(error_number)))
             .exits(ExitStatus::broken));
}

TemporaryFolder::TemporaryFolder() {
    std::error_code problem;
    std::string name = std::filesystem::temp_directory_path(problem) / "clpipe-XXXXXX";
    if (problem || mkdtemp(name.data()) == nullptr) {
        fail(error("cannot-write", {}, "cannot make a temporary folder")
                 .help("set TMPDIR to a folder that can be written")
                 .exits(ExitStatus::broken));
    }
    path_ = path_identity(name);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    remove_all(path_, ignored);
}

void write_file(const Path& path, std::string_view text, const Span& named_at) {
    AtomicFile file(path, named_at);
    file.append(text);
    file.commit();
}

int write_to_stream(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(descriptor, text.data(), text.size());
        pollfd room{descriptor, POLLOUT, 0};
        if (written < 0 && (errno != EAGAIN || poll(&room, 1, -1) < 0)) return errno;
        if (written > 0) text.remove_prefix(written);
    }
    return 0;
}

Path cache_folder() {
    // The XDG specification says to ignore a relative path.
    const char* cache = std::getenv("XDG_CACHE_HOME");
    if (cache != nullptr && cache[0] == '/') return Path(cache) / "clpipe";
    const char* home = std::getenv("HOME");
    return home != nullptr && home[0] == '/' ? Path(home) / ".cache" / "clpipe" : Path();
}

}  // namespace clpipe
