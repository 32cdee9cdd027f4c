#include <utility>

#include "world.hpp"

namespace clpipe::test {

TEST_CASE("a walk over data meets every expression and file once") {
    World w;
    const FileData file{{{{"a", w.expr("5"), ""}, {".npy", nullptr, ""}}, {}}, {}, nullptr, w.expr("6")};
    const DataSpec inner{{}, FieldsData{{{{"x"}, w.random("2", "3", "4")}, {{"y"}, {{}, file}}}}};
    DataSpec spec{
        {},
        FieldsData{
            {{{"a"}, w.values("1")}, {{"b"}, inner}, {{"c"}, w.formula("i", "7")}, {{"d"}, w.repeat("8")}}}};
    const auto met = [&] {
        std::string text;
        walk_data(
            std::as_const(spec),
            [&](const Expr& expr, const std::vector<Name>& indices) {
                text += (indices.empty() ? "" : "i") + to_string(expr->value);
            },
            [&](const FileData&) { text += "f"; });
        return text;
    };
    CHECK(met() == "1234f56i78");
    walk_data(
        spec, [&](Expr& expr, const std::vector<Name>&) { expr = w.expr("0"); }, [](FileData&) {});
    CHECK(met() == "0000f00i00");
}

}  // namespace clpipe::test
