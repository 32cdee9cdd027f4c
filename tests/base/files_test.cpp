#include "base/files.hpp"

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
