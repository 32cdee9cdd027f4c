#include "opencl/program/disk_cache.hpp"

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace clpipe {
namespace {

TEST_CASE("cache keys keep their parts apart") {
    CHECK(cache_key({"ab", "c"}) == cache_key({"ab", "c"}));
    CHECK(cache_key({"ab", "c"}) != cache_key({"a", "bc"}));
}

TEST_CASE("a damaged or misplaced cache entry is a miss") {
    const test::Scratch scratch;
    const DiskCache cache(scratch.folder());
    const std::string content("a\nbinary\0!", 10);
    cache.store("key", content);
    CHECK(cache.find("key") == content);
    CHECK(!cache.find("absent"));

    const std::string entry = read_file(scratch.folder() / "key", {}, 1000);
    scratch.write("other", entry);
    CHECK(!cache.find("other"));
    for (const std::string& damaged : {std::string(), entry.substr(0, 5), entry.substr(1), entry + "x"}) {
        scratch.write("key", damaged);
        CHECK(!cache.find("key"));
    }
}

TEST_CASE("a full cache drops what was used longest ago") {
    const test::Scratch scratch;
    const DiskCache cache(scratch.folder(), 2500);
    for (const char* key : {"used", "unused"}) {
        cache.store(key, std::string(1000, 'x'));
        last_write_time(scratch.folder() / key,
                        last_write_time(scratch.folder() / key) - std::chrono::hours(1));
    }
    CHECK(cache.find("used"));
    cache.store("new", std::string(1000, 'x'));
    CHECK(cache.find("used"));
    CHECK(cache.find("new"));
    CHECK(!cache.find("unused"));
}

TEST_CASE("a cache that cannot be written only misses") {
    const test::Scratch scratch;
    const DiskCache cache(scratch.write("file", "") / "folder");
    cache.store("key", "content");
    CHECK(!cache.find("key"));
}

}  // namespace
}  // namespace clpipe
