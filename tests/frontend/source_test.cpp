#include <fmt/core.h>

#include "frontend/reading.hpp"
#include "support/scratch.hpp"

using namespace clpipe;
using namespace clpipe::test;

namespace {

ProgramRecipe recipe_in(const Scratch& scratch, const std::string& main_text,
                        const std::string& name = "main.cl") {
    ProgramRecipe recipe;
    recipe.files = {{scratch.write(name, main_text), {}}};
    recipe.folder = scratch.folder();
    return recipe;
}

/// "file:line:column" of each error, without folders.
std::string error_places(const ProgramRecipe& recipe) {
    std::string text;
    const auto program = reflect(assemble_source(recipe), device_with(""));
    for (const Diagnostic& error : program->errors) {
        text += Path(error.span.where()).filename().string() + " ";
    }
    return text;
}

std::string assembly_failure(const ProgramRecipe& recipe) {
    return failure_of([&] { assemble_source(recipe); });
}

}  // namespace

TEST_CASE("includes are found beside their file, then in the listed folders") {
    const Scratch scratch;
    scratch.write("src/own.h", "#include \"deep/a.h\"\n");
    scratch.write("src/deep/a.h", "#include \"b.h\"\n");
    scratch.write("src/deep/b.h", "typedef int near;");
    scratch.write(
        "my \"h\xC3\xA9"
        "aders\"/b.h",
        "#error wrong b.h");
    scratch.write(
        "my \"h\xC3\xA9"
        "aders\"/listed.h",
        "\xEF\xBB\xBFtypedef int listed;\r\n");
    scratch.write("by option/option.h", "typedef int option; // \\");
    ProgramRecipe recipe = recipe_in(scratch,
                                     "#include \"own.h\"\n # include <listed.h> // why\n"
                                     "#include \"option.h\"\nnear f(listed a, option b);",
                                     "src/main.cl");
    recipe.includes = {{scratch.folder() / "my \"h\xC3\xA9"
                                           "aders\"",
                        {}}};
    recipe.options.text = "-I 'by option' -cl-mad-enable -cl-nv-verbose";
    CHECK(error_places(recipe).empty());
    const ProgramSource source = assemble_source(recipe);
    CHECK(source.options == "-cl-std=CL1.2 -cl-mad-enable -cl-nv-verbose");
    CHECK((source.cacheable && !contains(source.text, scratch.folder().string())));
}

TEST_CASE("guards, #pragma once and cycles act as they do in a compiler") {
    const Scratch scratch;
    scratch.write("once.h", "#pragma once\n#include \"guarded.h\"\nstruct A { int a; };");
    scratch.write("guarded.h", "#ifndef G\n#define G\n#include \"once.h\"\nstruct B { int b; };\n#endif");
    scratch.write("again.h", "typedef int NAME;\n#undef NAME");
    CHECK(error_places(recipe_in(scratch, R"(
        #if 0
        #include "once.h"
        #endif
        #include "guarded.h"
        #include "./once.h"
        #define NAME one
        #include "again.h"
        #define NAME two
        #include "again.h"
        void f(struct A a, struct B b, one c, two d) {})"))
              .empty());
}

TEST_CASE("headers that share headers are written once") {
    const Scratch scratch;
    for (int i = 0; i < 40; ++i) {
        scratch.write(
            fmt::format("{}.h", i),
            fmt::format("#ifndef H{0}\n#define H{0}\n#include \"{1}.h\"\n#include \"{1}.h\"\n#endif", i,
                        i + 1));
    }
    scratch.write("40.h", "");
    CHECK(assemble_source(recipe_in(scratch, "#include \"0.h\"")).text.size() < 10000);
}

TEST_CASE("a missing include fails only where it is live") {
    const Scratch scratch;
    CHECK(error_places(recipe_in(scratch,
                                 "/*\n#include \"no.h\"\n*/\n// \\\n#include \"no.h\"\n"
                                 "#ifdef HOST\n#include \"no.h\"\n#include <stdio.h>\n#endif"))
              .empty());
    CHECK(error_places(recipe_in(scratch, "#ifndef HOST\n#include \"no.h\"\n#endif")) == "main.cl:2:2 ");
    CHECK(assembly_failure(recipe_in(scratch, "#include \"no.h\"")) ==
          "missing-include: cannot find the included file \"no.h\"");
}

TEST_CASE("a computed include is left to the compiler") {
    const Scratch scratch;
    scratch.write("x.h", "\nint f() { return oops; }");
    const ProgramRecipe recipe = recipe_in(scratch, "#define TEXT(name) #name\n#include TEXT(x.h)");
    CHECK(!assemble_source(recipe).cacheable);
    CHECK(error_places(recipe) == "x.h:2:18 ");
    CHECK(assemble_source(recipe_in(scratch, "#define HEADER \"x.h\"\n#include HEADER")).cacheable);
}

TEST_CASE("each spelling of #include is inlined") {
    const Scratch scratch;
    scratch.write("x.h", "typedef int inlined;");
    for (const std::string directive : {"%:include", "?\?=include", "#inc\\\nlude", "#inc?\?/\nlude",
                                        "\\\n#include", "/* *\\\n/ #include", "// note\r#include"}) {
        INFO(directive);
        const ProgramRecipe recipe = recipe_in(scratch, directive + " \"x.h\"\ninlined f(void);");
        const ProgramSource source = assemble_source(recipe);
        CHECK((source.cacheable && contains(source.text, "typedef int inlined")));
        CHECK(error_places(recipe).empty());
    }
}

TEST_CASE("a program is cached only if its text is the whole input") {
    const Scratch scratch;
    scratch.write("x.h", "typedef int found;");
    for (const char* text :
         {"#import \"x.h\"\nfound f(void);", "#include_next \"x.h\"\nfound f(void);",
          "#if __has_\\\ninclude(\"y.h\")\n#endif", "#ifdef __linux__\n#include <y.h>\n#endif",
          "constant char when[] = __TIME__;"}) {
        INFO(text);
        CHECK(!assemble_source(recipe_in(scratch, text)).cacheable);
        CHECK(error_places(recipe_in(scratch, text)).empty());
    }
    CHECK(!assemble_source(recipe_of("", "-include x.h")).cacheable);
    CHECK(assemble_source(recipe_of("// #import __has_include __DATE__", "-cl-mad-enable")).cacheable);
}

TEST_CASE("the guard of a whole header may have any name") {
    const Scratch scratch;
    scratch.write("x.h",
                  "#ifndef __HELPERS__\n#define __HELPERS__\nvoid put(global int* a) { *a = 1; }\n#endif");
    const auto recipe = recipe_in(scratch, "#include \"x.h\"\nkernel void k(global int* a) { put(a); }");
    CHECK(reflect(assemble_source(recipe), device_with(""))->kernels.at(0).not_analysed.empty());
}

TEST_CASE("errors and __LINE__ keep their real lines") {
    const Scratch scratch;
    scratch.write("long.h", "\n\n\nint f() { return one; }\n");
    CHECK(error_places(recipe_in(scratch,
                                 "#if 0\n#include \"long.h\"\n#endif\n#if __LINE__ != 4\n#error\n#endif\n"
                                 "#include \"long.h\"\nint g() { return two; }")) ==
          "long.h:4:18 main.cl:8:18 ");

    const std::string code = "typedef char line[__LINE__];\nint f() { return oops; }\n";
    const Span file = span_over(
        "kernels:\n  - code: |\n      typedef char line[__LINE__];\n      int f() { return oops; }\n");
    ProgramRecipe recipe;
    recipe.code = InlineCode{code, file.part(27, 100), true};
    CHECK(error_places(recipe) == "test.yaml:4:24 ");
    CHECK(reflect(assemble_source(recipe), device_with(""))->types.at("line")->size == 3);
}

TEST_CASE("a define's text stays text") {
    ProgramRecipe recipe = recipe_of("typedef char a[sizeof(WORDS)], b[SUM(2)], c[ON + sizeof(FROM_OPTION)];",
                                     R"(-D ON '-DFROM_OPTION="x y"')");
    recipe.defines = {{{"WORDS"}, R"("-D \"// b")"}, {{"SUM(x)"}, "x + // first\n1"}};
    const auto program = reflect(assemble_source(recipe), device_with(""));
    CHECK((program->types.at("a")->size == 9 && program->types.at("b")->size == 3 &&
           program->types.at("c")->size == 5));

    recipe.defines = {{{"A"}, "1\n#include \"x\""}};
    CHECK(assembly_failure(recipe) == "bad-define: the text of 'A' holds a preprocessor line");
    recipe.defines = {{{"tile-size"}, "1"}};
    CHECK(assembly_failure(recipe) == "bad-define: 'tile-size' cannot be the name of a macro");
}

TEST_CASE("bad sources and options are named") {
    const Scratch scratch;
    CHECK(assembly_failure(recipe_of("", "-DA='x")) ==
          "bad-build-option: a quote (') in the options never ends");
    CHECK(assembly_failure(recipe_of("", "-I")) == "bad-build-option: nothing follows -I in the options");
    CHECK(contains(assembly_failure(recipe_of("", "-cl-std=CL2.0 -cl-std=CL3.0")), "is already CL2.0"));
    CHECK(assembly_failure(recipe_of("", "-cl-std=CL2.1")) ==
          "unknown-standard: 'CL2.1' is not a version of OpenCL C");
    CHECK(assembly_failure(recipe_of("int a; /* oops")) == "compile-error: this comment never ends");
    CHECK(contains(assembly_failure(recipe_in(scratch, std::string("\xFF\xFEk\0", 4))), "source-not-text"));
    for (int i = 0; i < 210; ++i)
        scratch.write(std::to_string(i), "#include \"" + std::to_string(i + 1) + "\"");
    CHECK(contains(assembly_failure(recipe_in(scratch, "#include \"0\"")), "source-too-large"));
}

TEST_CASE("the generated header has the declared layouts") {
    const Type inner =
        struct_type({"Inner"}, {{"c", builtin_type("char")}, {"v", builtin_type("float3")}}, true);
    const Type outer = struct_type(
        {"Outer"}, {{"grid", array_type(array_type(inner, 2), 3)}, {"h", builtin_type("half")}}, false, 64);
    ProgramRecipe recipe = recipe_of("#include \"clpipe/structs.h\"\n#include <clpipe/structs.h>");
    recipe.structs_header = [&] { return structs_header({outer, inner}); };
    const auto program = reflect(assemble_source(recipe), device_with(""));
    CHECK(errors_in(*program).empty());
    CHECK(same_type(*program->types.at("Outer"), *outer));
}

TEST_CASE("a place in the generated header is the pipeline's own") {
    const Type wide = struct_type({"Wide"}, {{"mass", builtin_type("double"), 0, span_over("mass")}});
    ProgramRecipe recipe = recipe_of("#include \"clpipe/structs.h\"");
    recipe.structs_header = [&] { return structs_header({wide}); };
    const auto program = reflect(assemble_source(recipe), device_with(""));
    CHECK(program->missing_features.at(0).span == wide->fields[0].span);
}

TEST_CASE("each driver's log gives errors at real places") {
    const Scratch scratch;
    const ProgramSource source =
        assemble_source(recipe_in(scratch, "int a;\nint b = oops;\n", "my kernel.cl"));
    for (const char* log :
         {"my_kernel.cl:2:9: error: bad\nint b = oops;\n        ^\n1 error generated.",
          "warning: my_kernel.cl:1:1: odd\nerror: my_kernel.cl:2:9 <Spelling=define.A:1:11>: bad\n",
          "<kernel>:3:9: error: bad\r\n", "input.cl:3:9: fatal error: bad"}) {
        const std::vector<Diagnostic> errors = build_errors(source, log);
        REQUIRE(errors.size() == 1);
        CHECK((errors[0].message == "bad" && text_at(errors[0].span) == "oops"));
    }
    const auto noted =
        build_errors(source, "my_kernel.cl:2:5: error: again\nmy_kernel.cl:1:5: note: first here");
    CHECK(text_at(noted[0].remarks.at(0).span) == "a");
    CHECK(contains(build_errors(source, "ptxas fatal : Unresolved 'f'")[0].remarks.at(0).message,
                   "Unresolved 'f'"));
}
