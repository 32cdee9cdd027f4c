#include "parsed.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("calls that YAML split at a comma are joined") {
    const Document document = parsed(R"(
let: {a: cdiv(n, 4), b: max(2, 2, min(2,1)), c: [min(1, 2), 3, max(4,  # why
   5)], d: 1}
steps:
  - {expect: x, equals: (r, c) -> r, ulp: 1}
  - {for: t in range(0, n), do: []}
)");
    REQUIRE(document.lets.size() == 4);
    CHECK(shown(document.lets[0].value) == "2");
    CHECK(shown(document.lets[1].value) == "2");
    CHECK(shown(document.lets[2].value) == "[1, 3, 5]");
    CHECK(
        std::get<FormulaData>(std::get<DataSpec>(std::get<ExpectDecl>(document.steps[0].action).wanted).form)
            .indices.size() == 2);
    CHECK(std::get<ForDecl::Counted>(std::get<ForDecl>(document.steps[1].action).over).arguments.size() == 2);
}

TEST_CASE("anchors, merges and JSON work") {
    const Document document = parsed(
        "x-a: &a {type: int, shape: 1}\nx-b: &b {shape: 2, init: 0}\nbuffers:\n  x: {shape: 3, <<: *a}\n  y: "
        "{<<: [*a, *b]}\n");
    CHECK(shown(document.resources[0].shape.items[0]) == "3");
    CHECK(shown(document.resources[1].shape.items[0]) == "1");
    CHECK(document.resources[1].init);
    CHECK(shown(parsed("{\n\t\"let\":{\"a\":[\"-1\", 2e0, NaN]}\n}").lets[0].value) == "[-1, 2, nan]");
    CHECK(parsed("%YAML 1.2\n---\nparams:\nname: !!str 5\n...\n---\n").name);
}

TEST_CASE("places are right however the file was saved") {
    const std::string text = "name: a\nlet:\n  a: 1 && 2\n";
    std::string utf16 = "\xff\xfe";
    for (const char c : text) utf16 += {c, '\0'};
    const char* place = "3:8 expression-syntax";
    check_mistakes({{text, place},
                    {"\xef\xbb\xbf" + text, place},
                    {utf16, place},
                    {"name: a\r\nlet:\r\n  a: 1 && 2\r\n", place},
                    {"name: a\rlet:\r  a: 1 && 2", place},
                    {"let:\n  a: \"1 && 2\"", "2:9 "},
                    {"let:\n  a: '''x'' && 2'", "2:13 "},
                    {"let:\n  a: &x 1 +\n     2 && 3", "3:8 "},
                    {"let:\n  a: >  # note\n    1 +\n    2 && 3", "4:7 "},
                    {"let:\n  a:\n\n  b: 1", "2:3 bad-value: expected an expression, but this is empty"},
                    {"steps:\n  -\n\n  - print: 1", "2:3 bad-value"}});
}

TEST_CASE("inline code keeps its lines") {
    const InlineCode code =
        *parsed("kernels:\n  - code: |  # c\n\n      int a;\n        int b;\nname: x").programs[0].code;
    CHECK(code.text == "int a;\n  int b;\n");
    CHECK(code.span.where() == "test.yaml:4:7");
    CHECK(code.keeps_lines);
}

TEST_CASE("what yaml-cpp lets through is refused") {
    check_mistakes({{"name: a\nname: b", "2:1 repeated-key: 'name' is given twice"},
                    {"name: \"abc\nsteps: []\n", "1:7 yaml-syntax: this quote is never closed"},
                    {"name: a\n---\nname: b", "2:1 yaml-syntax: the pipeline has ended"},
                    {"{name: a}\n, x", "yaml-syntax"},
                    {",", "yaml-syntax"},
                    {"x-a: &a [*a]", "inside the value"},
                    {"name: a\x04\nsteps: 1", "control character 4"},
                    {"<<: 1\nname: a", "`<<` needs a mapping"},
                    {"steps:\n- print: 1\n  if: ! done", "3:7 yaml-tag"},
                    {"steps:\n- print: 1\n  if: !done\n- print: 2", "write `not`"},
                    {"steps:\n- {print: 1, if: !(a)}", "yaml-tag"},
                    {"", "not-a-pipeline: this file holds no pipeline"},
                    {"- a", "not-a-pipeline"},
                    {"clpipe: 2\nnew: 1", "unsupported-version: this pipeline is in format 2"}});
}

TEST_CASE("syntax errors name their cause") {
    check_mistakes({{"buffers:\n\ta: {}", "2:1 yaml-syntax: this line is indented with a tab"},
                    {"let:\n  a: 1\n\tb: 2", "tab"},
                    {"steps:\n- run: k\n  args: [x, a[0:4]]", "3:13 yaml-syntax: inside [...] or {...}"},
                    {"steps:\n- {run: k, args: [a[0:4], b], global: 1}", "write \"a[0:4]\""},
                    {"steps:\n- {save: a, to: f_${t:04}.png}", "write \"f_${t:04}.png\""},
                    {"steps:\n- {assert: min(x[0], 2) == 1}", "\"min(x[0], 2) == 1\""},
                    {"let: {a: if(c, \"x\", \"y\")}", "'if(c, \"x\", \"y\")'"},
                    {"let:\n  a: \"x\" == b\n", "'\"x\" == b'"},
                    {"let:\n  a: c ? 1 : 2", "if(condition, a, b)"},
                    {"let:\n  a: [1, 2\n  b: 3\n", "2:6 yaml-syntax: this list is not closed"},
                    {"let:\n  a: 1\n b: 2", "3:2 yaml-syntax: this line does not fit"},
                    {"steps:\n- expect: a\n  equals 0\n- print: 1", "3:3 yaml-syntax: this line has no key"},
                    {"kernels:\n  - code: |\n  int a;\n", "further than its key"},
                    {"steps:\n- for: t in range(3):\n", "remove the colon"},
                    {"```yaml\nname: a\n```", "Markdown fence"},
                    {"name: a\nlet:\xc2\xa0{}\nsteps: []", "non-breaking space"},
                    {"let: {a: n > 3 ? n : 3}", "if(condition, a, b)"},
                    {"name: *x", "names no anchor"},
                    {"name: \"C:\\dir\"", "single quotes"}});
}

TEST_CASE("a document past a limit is refused") {
    std::string bomb = "x-0: &0 [1, 1]\n";
    for (int i = 1; i < 40; ++i)
        bomb += "x-" + std::to_string(i) + ": &" + std::to_string(i) + " [*" + std::to_string(i - 1) + ", *" +
                std::to_string(i - 1) + "]\n";
    const std::string digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]";
    check_mistakes(
        {{bomb, "document-too-large: the pipeline has more than the limit of 2500000 keys and values"},
         {"x-a: " + std::string(600, '[') + std::string(600, ']'), "100 levels"},
         {"cases: {matrix: {a: &d " + digits + ", b: *d, c: *d, d: *d}}", "10000 cases"}});
}
