#include "document/yaml_writer.hpp"

#include "document/yaml_tree.hpp"
#include "parsed.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("written YAML has its layout and its comments") {
    const YamlOutput check = YamlOutput::mapping({{"expect", "y"}}).switched_off();
    const YamlOutput root = YamlOutput::mapping({
        {"size", YamlOutput::list({"1", "n"}).on_one_line().commented("x first")},
        {"steps",
         YamlOutput::list({YamlOutput::mapping({{"print", "y[0:4]"}}), check}).commented("in order")},
    });
    CHECK(write_yaml(root, "One\nTwo") ==
          "# One\n"
          "# Two\n"
          "size: [1, n]                    # x first\n"
          "steps:                          # in order\n"
          "  - print: y[0:4]\n"
          "  # - {expect: y}\n");
}

TEST_CASE("any text that is written is read back") {
    for (const std::string text : {"", "null", "~", "-", "a: b", "a #b", "[a], {b}", "*a", "&a", "!a", "a\nb",
                                   " a ", "\"a\"", "'a", "a\\b", "min(a", "é"}) {
        const YamlOutput root =
            YamlOutput::mapping({{"block", text}, {"flow", YamlOutput::list({text, "b)"}).on_one_line()}});
        const std::string written = write_yaml(root, "");
        INFO(written);
        Diagnostics diagnostics;
        const YamlTree tree = read_yaml(yaml_source("test.yaml", written), diagnostics);
        CHECK(diagnostics.all().empty());
        CHECK(tree.root->find("block")->text == text);
        CHECK(tree.root->find("flow")->items.at(0)->text == text);
    }
}

TEST_CASE("literal text is not interpolated") {
    CHECK(YamlOutput::literal("${a}/$${b}").text == "$${a}/$$${b}");
}
