#include "parsed.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("declarations are read") {
    const Document document = parsed(R"(
params: {n: 1e3, file: 007.png}
require: has_extension("cl_khr_fp64")
structs:
  A: {fields: float, history: "float[4][n]"}
  B: {packed: true, fields: {a: char}, align: 4}
kernels:
  - a.cl
  - {source: [b.cl, c.cl], defines: {R: 2 * n, T: {text: double}, ON: }, options: [-w, -Werror]}
images:
  m: {order: r, type: float, size: [4, n], kind: 1d_array, access: write_only, init: {file: m, format: csv, scale: 2}}
samplers:
  s: {normalized: true, addressing: MIRRORED_REPEAT, filter: linear}
order: explicit
)");
    CHECK(to_string(document.params[1].value) == "007.png");
    CHECK(document.requirements[0].text == "has_extension(\"cl_khr_fp64\")");
    CHECK(document.structs[0].fields[1].type.extents.size() == 2);
    CHECK(document.structs[1].packed);
    CHECK(shown(std::get<Expr>(document.programs[1].defines[2].value)) == "1");
    CHECK(document.programs[1].options->parts[1].literal == " -Werror");
    const ResourceDecl& image = document.resources[0];
    CHECK((image.kind == ImageKind::image1d_array && image.access == Access::write_only));
    CHECK(std::get<FileData>(image.init->form).format == FileFormat::csv);
    CHECK(document.samplers[0].info.addressing == Addressing::mirrored_repeat);
    CHECK(document.order == Order::explicit_events);
}

TEST_CASE("lists keep their values at any length") {
    std::string numbers;
    for (int i = 0; i < 10001; ++i) numbers += std::to_string(-i) + ", ";
    CHECK(shown(parsed("let: {a: [" + numbers + "1]}").lets[0].value) == "[" + numbers + "1]");
    CHECK(shown(parsed("let: {a: [" + numbers + "n]}").lets[0].value) == "[" + numbers + "8]");
    CHECK(contains(shown(parsed("let: {a: [[" + numbers + "1], [2, n], [3]]}").lets[0].value),
                   "-10000, 1], [2, 8], [3]]"));
    CHECK(shown(parsed("let: {a: [{x: 1, y: [2, n]}]}").lets[0].value) == "[{x: 1, y: [2, 8]}]");
}

TEST_CASE("print takes plain words as text") {
    const Document document = parsed("steps:\n- print: all done, at last\n- print: not done\n- print: a - 1");
    const auto is_text = [&](size_t i) {
        return std::holds_alternative<Template>(std::get<PrintDecl>(document.steps[i].action).what);
    };
    CHECK((is_text(0) && !is_text(1) && !is_text(2)));
}

TEST_CASE("a matrix is expanded") {
    const Document document = parsed(
        "cases:\n- matrix: {n: [1, 1e3], wg: [32, 64]}\n- {name: big, matrix: {n: 9}, params: {k: 2}, xfail: "
        "why}\n- params: {n: 0}");
    std::string names;
    for (const Case& each : document.cases) names += each.name.text + " ";
    CHECK(names == "n=1,wg=32 n=1,wg=64 n=1e3,wg=32 n=1e3,wg=64 big/n=9 n=0 ");
    CHECK(document.cases[4].params.size() == 2);
    CHECK(document.cases[4].expected_failure == "why");
    check_mistakes({{"cases: [{matrix: {n: [1, 1]}}]", "duplicate-case: two cases are called 'n=1'"},
                    {"cases: [{matrix: {n: []}}]", "no values"},
                    {"cases: [{matrix: {n: [1]}, params: {n: 2}}]", "both"}});
}

TEST_CASE("a wrong key gives one error with the right key") {
    check_mistakes({{"buffers: {a: {type: int, shpae: 8}}",
                     "1:26 unknown-key: a buffer has no key 'shpae'\ndid you mean 'shape'?"},
                    {"buffers: {a: {size: 8}}", "'shape'?"},
                    {"images: {a: {shape: 8}}", "'size'?"},
                    {"buffer: {a: {shape: 8}}", "'buffers'?"},
                    {"buffers: {a: {shape: 4, 4}}", "a comma ends a value"},
                    {"buffers: {a: {type:int}}", "space after each colon"},
                    {"buffers: {a: {init: {radnom: [0, 1], seed: 1}}}", "'random'?"},
                    {"buffers: {a: {init: {mass: 1}}}", "{fields: {mass: 1}}"},
                    {"steps: [{run: k, global_size: 1}]", "'global'?"},
                    {"steps: [{kernel: k, global: 1}]", "'run'?"},
                    {"steps: [{print: 1, queue: q}]", "key of `run`, `fill` and `copy` steps"}});
}

TEST_CASE("wrong and missing values are explained") {
    check_mistakes({{"steps: [{run: k}]", "missing-key: a `run` step needs `global`, `groups` or `cover`"},
                    {"steps: [{run: k, global: 1, cover: 1}]",
                     "conflicting-keys: `global` and `cover` cannot be used together"},
                    {"steps: [{print: 1, assert: 1}]", "its own `- `"},
                    {"steps: [{args: []}]", "remove the `- `"},
                    {"steps: [{for: t to 3, do: []}]", "then `in`"},
                    {"steps: [{for: t in range(), do: []}]", "wrong-count: range() takes 1 to 3 arguments"},
                    {"steps: [{for: f in files(), do: []}]", "wrong-count: files() takes 1 argument"},
                    {"steps:\n- do:\n  until: 1", "a list of steps"},
                    {"steps: [{do: [], max: 3}]", "`while` or `until`"},
                    {"steps: [{swap: [a]}]", "two names"},
                    {"steps: [{run: k, args: [null], global: 1}]", "nullptr"},
                    {"steps: [{fill: a, with: i => i}]", "expression-syntax: a formula's arrow is `->`"},
                    {"steps: [{fill: a, with: (i, i) -> i}]", "two indices"},
                    {"steps: [{fill: a, with: {random: 1}}]", "[low, high]"},
                    {"params: {my-n: 1}", "bad-name: 'my-n' cannot be a name"},
                    {"buffers:\n  a:\n  type: int\n  shape: 4", "3:3 bad-value: `type` is a key of a buffer"},
                    {"buffers: [{name: a}]", "no dash"},
                    {"steps:\n- for t in range(3):\n  - print: t", "`for: t in range(3)`"},
                    {"kernels:\n- code: >\n    #define A 1\n    int a;", "write `code: |`"},
                    {"buffers: {a: {init: data/a.npy}}", "{file: data/a.npy}"},
                    {"steps: [{run: k, args: {a, b}, global: 1}]", "as in [a, b]"},
                    {"steps: [{for: t in 0..n, do: []}]", "`t in range(0, n)`"},
                    {"params: {n: [1]}", "one number"},
                    {"order: explict", "bad-value: `order` cannot be 'explict'\ndid you mean 'explicit'?"},
                    {"kernels: [kernel void f() x]", "under `code:`"},
                    {"structs: {A: {}}", "no fields"}});
}

TEST_CASE("what is broken is kept, and the rest is still read") {
    Diagnostics diagnostics;
    const auto document = parse_document("test.yaml", R"(
buffers: {a: {shape: 1 +, init: 2 +}}
steps:
  - id: loop
    for: t in range(
    do: [{print: 1 +}, {print: t}]
  - set: {k: 010}
params: {rows:3}
)",
                                         diagnostics);
    CHECK(diagnostics.error_count() == 6);
    CHECK(document->params[0].name.text == "rows");
    CHECK(document->resources[0].broken);
    const auto& loop = std::get<BrokenDecl>(document->steps[0].action);
    CHECK((document->steps[0].id && loop.variables[0].text == "t" && loop.body.size() == 2));
    CHECK(std::get<BrokenDecl>(document->steps[1].action).variables[0].text == "k");
}
