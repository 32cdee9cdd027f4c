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
    CHECK(error("yaml-syntax", {}, "m").suggest("colour", keys).remarks[0].message ==
          "the choices are shape, type, init and like");
}

TEST_CASE("one mistake is kept once, and the worst status wins") {
    Diagnostics diagnostics;
    const Diagnostic first =
        error("yaml-syntax", test::span_over("x"), "first").exits(ExitStatus::wrong_result);
    CHECK_FALSE(diagnostics.attempt([&] { fail(first); }));
    CHECK_FALSE(diagnostics.attempt([&] { fail(first); }));
    CHECK_FALSE(diagnostics.attempt([] { throw AlreadyReported(); }));
    diagnostics.add(warning("nan-input", {}, "second"));
    CHECK(test::summary(diagnostics) == "1:1 yaml-syntax: first\nnan-input: second\n");
    CHECK(diagnostics.status() == ExitStatus::wrong_result);
    diagnostics.add(error("yaml-syntax", {}, "third").exits(ExitStatus::broken));
    CHECK(diagnostics.status() == ExitStatus::broken);
}

TEST_CASE("the catalog finds a code, and an OpenCL error by number or name") {
    CHECK(find_in_catalog("cannot-read")->text.starts_with("A file is missing"));
    CHECK(find_in_catalog("-52")->heading == "CL_INVALID_KERNEL_ARGS (-52)");
    CHECK(find_in_catalog("cl_invalid_kernel_args") == find_in_catalog("-52"));
    CHECK(find_in_catalog("cannot") == nullptr);
}

TEST_CASE("allow silences a finding, and repeats of a cause in one step fold") {
    const Span place = test::span_over("x");
    const AllowList allowing{{"group-size"}, 1};
    Diagnostics found;
    const auto report = [&](const char* message, const AllowList& allow, Folding folding = {}) {
        return found.report(error("group-size", place, message), allow, folding);
    };
    CHECK(report("allowed", allowing) == 0);
    CHECK(report("pass 1", {{}, 2}) == 1);
    CHECK(report("pass 2", {{}, 2}) == 2);
    CHECK(report("another step", {{}, 3}) == 1);
    CHECK(report("another cause", {{}, 3}, {.cause = 7}) == 1);
    CHECK(found.all().size() == 3);

    found = found.continued();
    CHECK(report("pass 3", {{}, 2}) == 3);
    CHECK(found.all().empty());
    found.insist(error("group-size", place, "fatal"), allowing);
    CHECK(found.all().at(0).remarks.at(0).message == "`allow` cannot silence this");
}

TEST_CASE("a code is one that the manual describes") {
    CHECK(Code::named("group-size").value().name() == "group-size");
    CHECK_FALSE(Code::named("group-sizes").has_value());
}
