#include "examples.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("elements, members and slices are read") {
    check_values({{"b[t]", "3"},
                  {"grid[1, 2]", "6"},
                  {"grid[7]", "7"},
                  {"grid[1:, 2:]", "[[6, 7], [10, 11]]"},
                  {"grid[:, 1][2]", "9"},
                  {"b[2:8][1:3]", "[3, 4]"},
                  {"p[1].pos.y", "9"},
                  {"p[1].history[2]", "14"},
                  {"p.width", "[3, 11]"},
                  {"p[0].width", "3"},
                  {"img[1, 2]", "[20, 21, 22, 23]"},
                  {"img.width * 10 + img.height", "32"},
                  {"len(grid)", "12"},
                  {"grid.shape", "[3, 4]"},
                  {"len(b[t:])", "7"},
                  {"sizeof(p)", "96"}});
    ExprWorld world;
    world.value("p[1].pos.x + len(b)");
    CHECK(world.elements_read == 1);
}

TEST_CASE("a bad subscript names the limit") {
    check_errors({{"b[10]", "3 slice-bounds: index 10 is past the end of 'b', which has 10 elements"},
                  {"b[-1]", "b[len(b) - 1]"},
                  {"grid[0, 4]", "axis 1 of 'grid', which has 4"},
                  {"b[2:11]", "the range 2:11 goes past"},
                  {"b[4:2]", "ends before it begins"},
                  {"grid[1][2]", "grid[r, c]"},
                  {"b[1, 2]", "wrong-count"},
                  {"p[0].history[4]", "slice-bounds"},
                  {"b[0.5]", "not-an-integer"},
                  {"p[unknown].pso", "12 unknown-field: Particle has no field 'pso'; did you mean 'pos'?"},
                  {"b.width", "is a buffer"},
                  {"sum(p)", "sum(b.pos)"},
                  {"min(b[0:0])", "at least 1 value"}});
}

TEST_CASE("reductions take every lane, exactly") {
    check_values({{"sum(b)", "45"},
                  {"max(grid[:, 1])", "9"},
                  {"sum(p.pos)", "30"},
                  {"min(p.history)", "4"},
                  {"mean(b)", "4.5"},
                  {"all(b[1:]) and not all(b)", "true"},
                  {"sum(b > 6)", "3"},
                  {"sum(b[0:0])", "0"}});
    ExprWorld world;
    for (int i = 0; i < 10; ++i)
        store(Value::integer(2147483647), Scalar::i32, world.arrays[0].element(i), {});
    CHECK(to_string(world.value("sum(b)")) == "21474836470");
    store(world.value("nan"), Scalar::f32, world.arrays[1].element(5), {});
    CHECK(to_string(world.value("[min(grid), max(grid), sum(grid)]")) == "[nan, nan, nan]");
}

TEST_CASE("a selection is a region and a member") {
    ExprWorld world;
    const auto box = select(world.bound("grid[1:3, 2:]"), world);
    CHECK(to_string(box->region) == "[1:3, 2:4]");
    CHECK(select(world.bound("grid[2:5]"), world)->region.parent == Shape{12});
    CHECK(select(world.bound("p[1].history[2]"), world)->member->offset == 28);
    world.dry = true;
    CHECK_FALSE(select(world.bound("b[0:b[1]]"), world));
    CHECK_FALSE(world.value("sum(b) + b[0]").known());
}

TEST_CASE("measuring a resource does not read it") {
    ExprWorld world;
    Dependencies needs;
    collect_dependencies(world.bound("len(grid[t:b[0]])"), needs);
    CHECK(needs.resources == std::vector<uint32_t>{1, 0});
    CHECK(needs.contents == std::vector<uint32_t>{0});
    CHECK(needs.variables.size() == 1);
}
