#include "base/diagnostic.hpp"

#include "base/catalog.hpp"
#include "base/words.hpp"
#include "support/catch.hpp"

using namespace clpipe;

TEST_CASE("a slip of the fingers finds its word, and an unrelated word finds none") {
    const std::vector<std::string> keys{"shape", "type", "init", "like"};
    CHECK(nearest("shpae", keys) == "shape");
    CHECK(nearest("Type", keys) == "type");
    CHECK(nearest("int", keys) == "init");
    CHECK_FALSE(nearest("colour", keys));
    CHECK(error("c", {}, "m").suggest("colour", keys).remarks[0].message ==
          "the choices are shape, type, init and like");
}

TEST_CASE("one mistake is kept once, and the worst status wins") {
    Diagnostics diagnostics;
    const Diagnostic first = error("a", test::span_over("x"), "first").exits(ExitStatus::wrong_result);
    CHECK_FALSE(diagnostics.attempt([&] { fail(first); }));
    CHECK_FALSE(diagnostics.attempt([&] { fail(first); }));
    CHECK_FALSE(diagnostics.attempt([] { throw AlreadyReported(); }));
    diagnostics.add(warning("b", {}, "second"));
    CHECK(test::summary(diagnostics) == "1:1 a: first\nb: second\n");
    CHECK(diagnostics.status() == ExitStatus::wrong_result);
    diagnostics.add(error("c", {}, "third").exits(ExitStatus::broken));
    CHECK(diagnostics.status() == ExitStatus::broken);
}

TEST_CASE("the catalog finds a code, and an OpenCL error by number or name") {
    CHECK(find_in_catalog("cannot-read")->text.starts_with("A file is missing"));
    CHECK(find_in_catalog("-52")->heading == "CL_INVALID_KERNEL_ARGS (-52)");
    CHECK(find_in_catalog("cl_invalid_kernel_args") == find_in_catalog("-52"));
    CHECK(find_in_catalog("cannot") == nullptr);
}
