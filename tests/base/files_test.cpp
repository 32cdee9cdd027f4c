#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace clpipe;

TEST_CASE("an atomic file leaves the earlier one whole until it is committed") {
    const test::Scratch scratch;
    const Path path = scratch.write("new folder/out.txt", "old");
    AtomicFile(path, {}).append("abandoned");
    AtomicFile file(path, {});
    file.append("new");
    CHECK(read_file(path, {}, 100) == "old");
    file.commit();
    CHECK(read_file(path, {}, 100) == "new");
    CHECK(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}) == 1);
}

TEST_CASE("a file that cannot be used is refused with the reason") {
    const test::Scratch scratch;
    const Path file = scratch.write("five", "12345");
    CHECK(test::failure_of([] { read_file("absent", {}, 9); }) ==
          "cannot-read: cannot read 'absent': No such file or directory");
    CHECK(test::failure_of([] { read_file(".", {}, 9); }) == "cannot-read: cannot read '.': Is a directory");
    CHECK(test::failure_of([&] { read_file(file, {}, 4); }).starts_with("file-too-large"));
    CHECK(read_file(file, {}, 5) == "12345");
    CHECK(cannot_read(scratch.folder() / "Five", {}, ENOENT).remarks.at(0).message == "did you mean 'five'?");
    CHECK(cannot_read("kernels\\blur.cl", {}, ENOENT).remarks.at(0).message == "write / between folders");
    CHECK(test::failure_of([&] { write_file(file / "inside", ""); }).starts_with("cannot-write"));
}

TEST_CASE("a path is identified by where it leads") {
    const test::Scratch scratch;
    const Path root = std::filesystem::canonical(scratch.folder());
    scratch.write("real/deep/file", "");
    std::filesystem::create_symlink("real/deep", root / "shortcut");
    std::filesystem::create_symlink(root / "shortcut/later", root / "dangling");
    std::filesystem::create_symlink("loop", root / "loop");
    CHECK(path_identity(root / "./shortcut//file") == root / "real/deep/file");
    CHECK(path_identity(root / "shortcut/../new/") == root / "real/new");
    CHECK(path_identity(root / "absent/../dangling") == root / "real/deep/later");
    CHECK(path_identity(root / "loop") == root / "loop");
    CHECK(path_identity("absent") == std::filesystem::current_path() / "absent");
    CHECK(path_identity("") == std::filesystem::current_path());
}

TEST_CASE("a write goes through a link, and keeps the mode of the file") {
    namespace fs = std::filesystem;
    const test::Scratch scratch;
    const Path file = scratch.write("file", "old");
    fs::permissions(file, fs::perms(0750));
    fs::create_symlink("file", scratch.folder() / "link");
    fs::create_symlink("new/file", scratch.folder() / "dangling");
    fs::create_symlink("loop", scratch.folder() / "loop");
    for (const char* name : {"link", "dangling"}) {
        write_file(scratch.folder() / name, name);
        CHECK(fs::is_symlink(scratch.folder() / name));
    }
    CHECK(read_file(file, {}, 100) == "link");
    CHECK(fs::status(file).permissions() == fs::perms(0750));
    CHECK(read_file(scratch.folder() / "new/file", {}, 100) == "dangling");
    const auto refusal = [&](const char* name) {
        return test::failure_of([&] { const AtomicFile early(scratch.folder() / name, {}); });
    };
    CHECK(refusal("loop").ends_with("Too many levels of symbolic links"));
    CHECK(refusal("new").ends_with("Is a directory"));
    CHECK(refusal("absent/").ends_with("Is a directory"));
}

TEST_CASE("a FIFO gets its bytes in order, and needs no reader before the commit") {
    const test::Scratch scratch;
    const Path fifo = scratch.folder() / "fifo";
    REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
    const std::string body(300'000, 'x');
    AtomicFile file(fifo, {});
    file.write_at(4, std::as_bytes(std::span(body)));
    file.append("head");
    auto reader = std::async(std::launch::async, [&] { return read_file(fifo, {}, 1 << 20); });
    file.commit();
    CHECK(reader.get() == "head" + body);
    CHECK(std::filesystem::is_fifo(fifo));
}

TEST_CASE("a file that is named by its descriptor is continued, not replaced") {
    const test::Scratch scratch;
    const Path log = scratch.write("log", "");
    for (const int mode : {O_APPEND, 0}) {
        const int descriptor = open(log.c_str(), O_WRONLY | O_TRUNC | mode);
        const Path link = scratch.folder() / std::to_string(mode);
        std::filesystem::create_symlink("/proc/self/fd/" + std::to_string(descriptor), link);
        CHECK(write(descriptor, "a", 1) == 1);
        write_file(link, "b");
        CHECK(write(descriptor, "c", 1) == 1);
        CHECK(read_file(log, {}, 100) == "abc");
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        CHECK(test::failure_of([&] { write_file(link, "d"); }).ends_with("Bad file descriptor"));
        close(descriptor);
        CHECK(test::failure_of([&] { write_file(link, "e"); }).starts_with("cannot-write"));
    }
}
