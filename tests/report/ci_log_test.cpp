#include "report/ci_log.hpp"

#include "support/catch.hpp"

namespace clpipe::test {
namespace {

TEST_CASE("no text starts a command of a CI service, however it is cut into pieces") {
    const std::string text = "::a\n \t::b\r::c\n\xc2\xa0::d\nx ##[e] ###vso[f]\na::b: #[g] ## [h] :\n:";
    const std::string safe =
        ":\\u003aa\n \t:\\u003ab\r:\\u003ac\n\xc2\xa0:\\u003ad\nx ##\\u005be] ###vso\\u005bf]\na::b: #[g] ## "
        "[h] :\n:";
    for (size_t cut = 0; cut <= text.size(); ++cut) {
        CommandGuard guard;
        const std::string first = guard.pass(text.substr(0, cut));
        CHECK(first + guard.pass(text.substr(cut)) == safe);
    }
}

}  // namespace
}  // namespace clpipe::test
