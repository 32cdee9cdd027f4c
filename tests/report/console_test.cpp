#include "report/console.hpp"

#include "base/words.hpp"
#include "report/ci_log.hpp"
#include "report/transcript.hpp"
#include "support/catch.hpp"

namespace clpipe::test {
namespace {

/// The span of the first `word` in `text`.
Span span_at(const std::string& text, const std::string& word, const std::string& name = "p.yaml") {
    return span_over(text, name).part(text.find(word), word.size());
}

/// The quoted line and the carets under it.
std::string quotation_of(const std::string& text, const std::string& word) {
    const std::string shown = render(error("yaml-syntax", span_at(text, word), "m"));
    const std::vector<std::string_view> lines = split(shown, '\n');
    return std::string(lines[3].substr(5)) + "\n" + std::string(lines[4].substr(5));
}

TEST_CASE("a diagnostic shows its place, its line and its remarks") {
    const Span argument = span_at(std::string(13, '\n') + "    args: {w: weights}\n", "weights", "blur.yaml");
    const Span parameter = span_at("\n\nkernel void f(constant float* w)", "constant", "blur.cl");
    const Diagnostic diagnostic =
        error("yaml-syntax", argument, "it is too large").note("it is declared", parameter).help("use less");
    CHECK(render(diagnostic) ==
          "error[yaml-syntax]: it is too large\n"
          "  --> blur.yaml:14:15\n"
          "   |\n"
          "14 |     args: {w: weights}\n"
          "   |               ^^^^^^^\n"
          "note: it is declared\n"
          "  --> blur.cl:3:15\n"
          "   |\n"
          " 3 | kernel void f(constant float* w)\n"
          "   |               ^^^^^^^^\n"
          "help: use less\n");
    CHECK(contains(render(diagnostic, true), "\x1b[1;31merror[yaml-syntax]\x1b[0m"));
    CHECK(render(warning("yaml-syntax", {}, "odd")) == "warning[yaml-syntax]: odd\n");
}

TEST_CASE("carets stand under their text") {
    CHECK(quotation_of("\ta\tbad", "bad") == "    a    bad\n         ^^^");
    CHECK(quotation_of("é: bäd", "bäd") == "é: bäd\n   ^^^");
    CHECK(quotation_of("名前: 値", "値") == "名前: 値\n      ^^");
    CHECK(quotation_of("a: bad\r\nnext", "bad\r\nnext") == "a: bad\n   ^^^");
    CHECK(quotation_of("a:\nb", "\n") == "a:\n  ^");
    CHECK(quotation_of("\x1b[2J\xff bad", "bad") == "\\x1b[2J\xef\xbf\xbd bad\n         ^^^");
}

TEST_CASE("a long line is cut around the carets, between characters") {
    std::string filler;
    for (int i = 0; i < 5000; ++i) filler += "€";
    const std::string shown = quotation_of(filler + "bad" + filler, "bad");
    CHECK(shown.size() < 200);
    CHECK(shown.starts_with("...€"));
    CHECK(shown.ends_with("€...\n" + std::string(20, ' ') + "^^^"));
}

TEST_CASE("text in a message cannot pose as a diagnostic or act on the terminal") {
    CHECK(render(error("yaml-syntax", {}, "a\nerror[fake]: \x07\xc2\x9b")) ==
          "error[yaml-syntax]: a\n      error[fake]: \\x07\\u009b\n");
}

TEST_CASE("the count is capped, and warnings give way to errors") {
    Diagnostics many;
    for (int i = 0; i < 60; ++i) many.add(warning("nan-input", {}, std::to_string(i)));
    many.add(error("mismatch", {}, "last"));
    for (int i = 0; i < 7; ++i) many.not_checked("limit " + std::to_string(i));
    const std::string shown = render(many);
    CHECK(contains(shown, "warning[nan-input]: 48\n\nerror[mismatch]: last\n\n11 more not shown"));
    CHECK(contains(shown, "not checked: limit 4\nnot checked: 2 more"));
    CHECK(tally(many) == "1 error and 60 warnings");
    CHECK(render(Diagnostics()).empty());
}

TEST_CASE("an annotation escapes what GitHub would split at") {
    const Span place = span_at("a: bad", "bad", "/checkout/a,b:c.yaml");
    CHECK(github_annotation(error("yaml-syntax", place, "100%\n::stop").help("fix"), "/checkout") ==
          "::error file=a%2Cb%3Ac.yaml,line=1,col=4,title=yaml-syntax::100%25%0A::stop%0Ahelp: fix\n");
    CHECK(github_annotation(warning("yaml-syntax", {}, "odd"), ".") == "::warning title=yaml-syntax::odd\n");
}

TEST_CASE("a transcript keeps both ends of long output") {
    Transcript transcript(8);
    transcript.append("abcdefgh");
    CHECK(transcript.text() == "abcdefgh");
    for (int i = 0; i < 10; ++i) transcript.append("0123456789");
    CHECK(transcript.text() == "abcd\n[100 bytes left out]\n6789");
}

}  // namespace
}  // namespace clpipe::test
