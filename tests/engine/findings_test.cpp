#include "engine/findings.hpp"

#include "support/catch.hpp"

namespace clpipe::test {
namespace {

TEST_CASE("cases share one diagnostic for each cause") {
    const Span place = span_over("x");
    Findings findings(Findings::Variant::parameter_case);
    for (const std::string name : {"a", "b", "c"}) {
        Diagnostics found;
        found.add(error("mismatch", place, "first"));
        found.add(error("mismatch", place, "second"));
        if (name != "a") found.add(error("group-size", place, "size " + name));
        findings.add(name, found);
    }
    const Diagnostics folded = findings.folded();
    CHECK(summary(folded) == "1:1 mismatch: first\n1:1 mismatch: second\n1:1 group-size: size b\n");
    CHECK(folded.all()[0].remarks.empty());
    CHECK(folded.all()[2].remarks[0].message == "in cases 'b' and 'c'; the figures are those of the first");
}

}  // namespace
}  // namespace clpipe::test
