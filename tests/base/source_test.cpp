#include "base/source.hpp"

#include "support/catch.hpp"

using namespace clpipe;

TEST_CASE("a span knows its line and column under either line ending") {
    const Span all = test::span_over("one\r\ntwo\nthree");
    CHECK(all.where() == "test.yaml:1:1");
    CHECK(all.part(6, 1).where() == "test.yaml:2:2");
    CHECK(all.part(9, 99).length == 5);
    CHECK(all.file->line_text(1) == "one");
    CHECK(all.file->line_text(4).empty());
}

TEST_CASE("a place outside the text moves inside, also in an excerpt") {
    const SourceFile excerpt("k.cl", "ab\ncd", 10);
    CHECK(excerpt.line_of(3) == 11);
    CHECK(excerpt.offset_of(1, 1) == 0);
    CHECK(excerpt.offset_of(10, 50) == 2);
    CHECK(excerpt.offset_of(99, 2) == 4);
}
