#include "world.hpp"

namespace clpipe::test {

TEST_CASE("one value fills every element and lane") {
    World w;
    CHECK(w.show("6 / 2", "int", {3}) == "3 3 3");
    CHECK(w.show("2", "float2", {2}) == "[2, 2] [2, 2]");
    CHECK(w.show("float2(1, 2)", "int2", {2}) == "[1, 2] [1, 2]");
    CHECK(w.show("256", "uchar", {2}) == "value-does-not-fit: 256 does not fit in uchar");
    CHECK(open_data(w.values("7"), {layout_of("short", {1ULL << 40})}, w)->uniform_element().size() == 2);
}

TEST_CASE("lists are nested or flat") {
    World w;
    CHECK(w.show("[[1, 2, 3], [4, 5, 6]]", "int", {2, 3}) == "1 2 3 4 5 6");
    CHECK(w.show("[1, 2, 3, 4, 5, 6]", "int", {2, 3}) == "1 2 3 4 5 6");
    CHECK(w.show("[[1, 2, 3], [4, 5, 6]]", "int", {6}) == "1 2 3 4 5 6");
    CHECK(w.show("[1, 2, 3, 4, 5, 6]", "float3", {2}) == "[1, 2, 3] [4, 5, 6]");
    CHECK(w.show("[[1, 2], int2(3, 4)]", "int2", {2}) == "[1, 2] [3, 4]");
    CHECK(w.show("[1, 2]", "int2", {1}) == "[1, 2]");
    CHECK(w.show("[[1, 2, 3, 4]]", "int2", {2}) == "[1, 2] [3, 4]");
    CHECK(w.show("[[1, [2, 3, 4], 5], [6, 7, 8, 9, 10]]", "Body", {2}) ==
          "{id: 1, pos: [2, 3, 4], mass: 5} {id: 6, pos: [7, 8, 9], mass: 10}");
    CHECK(w.show("[1, [2, 3, 4], 5]", "Body", {1}) == "{id: 1, pos: [2, 3, 4], mass: 5}");
}

TEST_CASE("a wrong list is described with both counts or shapes") {
    World w;
    CHECK(w.show("[1, 2, 3]", "int", {4}) ==
          "wrong-count: this list has 3 values, but 'b' is int[4] and takes 4");
    CHECK(w.show("[]", "int", {4}) == "wrong-count: this list has 0 values, but 'b' is int[4] and takes 4");
    CHECK(w.show("[1, 2]", "int2", {2}) ==
          "wrong-count: this list has 2 values, but 'b' is int2[2] and takes 4");
    CHECK(w.show("[[1, 2], [3]]", "int", {2, 2}) ==
          "wrong-count: this row has 1 value, but the first row has 2");
    CHECK(w.show("[[1, 2], [3, 4], [5, 6]]", "int", {2, 3}) ==
          "wrong-shape: this list has the shape [3, 2], but 'b' is int[2, 3]");
    CHECK(w.show("[[1, 2], [3, 300]]", "uchar", {2, 2}) ==
          "value-does-not-fit: 300 does not fit in uchar, at b[1, 1]");
}

TEST_CASE("a pattern repeats from any element") {
    World w;
    CHECK(w.show(w.repeat("[1, 2, 3]"), "int", {7}) == "1 2 3 1 2 3 1");
    CHECK(w.show(w.repeat("[1, 2, 3]"), "int2", {4}) == "[1, 2] [3, 1] [2, 3] [1, 2]");
    CHECK(w.show(w.repeat("[[1, 2], [3, 4]]"), "int2", {3}) == "[1, 2] [3, 4] [1, 2]");
    CHECK(w.show(w.repeat("[]"), "int", {3}) == "wrong-count: the pattern has 0 values");
    CHECK(same_bytes(w.make(w.repeat("[0, 1, 2, 3, 4, 5, 6]"), "int", {600000}),
                     w.make(w.formula("i", "i % 7"), "int", {600000})));
}

TEST_CASE("another resource converts to the target") {
    World w;
    w.add("a", w.make("[[1, 2, 3], [4, 5, 600]]", "int", {2, 3}));
    w.add("p", w.make(w.formula("i", "[i, [1, 2, i], 0.5]"), "Body", {2}));
    CHECK(w.show("a", "half", {6}) == "1 2 3 4 5 600");
    CHECK(w.show("a[0:2, 1:2]", "double", {2}) == "2 5");
    CHECK(w.show("a[1, 0]", "int", {3}) == "4 4 4");
    CHECK(w.show("a", "float3", {2}) == "[1, 2, 3] [4, 5, 600]");
    CHECK(w.show("p.pos", "int", {2, 3}) == "1 2 0 1 2 1");
    CHECK(w.show("p.pos", "int2", {3}) == "wrong-shape: 'p.pos' holds float3[2], but 'b' is int2[3]");
    CHECK(w.show(w.repeat("a[0:2]"), "float", {3}) == "1 2 1");
    CHECK(w.show("a", "uchar", {2, 3}) == "value-does-not-fit: 600 does not fit in uchar, at b[1, 2]");
    CHECK(w.show("a", "int", {3, 2}) == "wrong-shape: 'a' holds int[2, 3], but 'b' is int[3, 2]");
    CHECK(w.show("p", "int", {2}) == "data-type: 'p' is of type Body, which does not convert to int");
}

TEST_CASE("fields that are left out are zero, and so is padding") {
    World w;
    const DataSpec lanes{{}, FieldsData{{{{"z"}, w.formula("i", "i")}}}};
    const DataSpec fields{{}, FieldsData{{{{"id"}, w.values("[7, 8]")}, {{"pos"}, lanes}}}};
    CHECK(same_bytes(w.make(fields, "Body", {2}), w.make("[[7, 0, 0], [8, [0, 0, 1], 0]]", "Body", {2})));
    CHECK(w.show(lanes, "Body", {2}) == "unknown-field: Body has no field 'z'");
    CHECK(w.show(DataSpec{{}, FieldsData{{{{"id"}, w.values("[7, 800]")}}}}, "Body", {2}) ==
          "value-does-not-fit: 800 does not fit in char, at b[1].id");
}

TEST_CASE("fractions round to integers only for a comparison with a tolerance") {
    World w;
    DataTarget target{layout_of("uchar", {3}), "b"};
    const DataSpec spec = w.formula("i", "i * 0.7");
    CHECK(contains(w.show(spec, "uchar", {3}), "0.7 does not fit in uchar, at b[1]"));
    target.rounds = true;
    CHECK(text_of(produced(*open_data(spec, target, w), target.layout)) == "0 1 1");
}

TEST_CASE("a dry run tries both ends of a formula, and reads nothing") {
    World w;
    w.add("a", w.make("1", "int", {8}));
    w.is_dry = true;
    const auto checked = [&](const DataSpec& spec, const Shape& shape) {
        return failure_of([&] { check_data(spec, {layout_of("int", shape), "b"}, w); });
    };
    CHECK(checked(w.formula("i", "a[i] + a[a[i]]"), {8}) == "no failure");
    CHECK(checked(w.values("[a[0], 2]"), {2}) == "no failure");
    CHECK(checked(w.random("0", "a[0]"), {1ULL << 40}) == "no failure");
    CHECK(contains(checked(w.formula("i", "a[i + 1]"), {8}), "index 8 is past the end of 'a'"));
    CHECK(contains(checked(w.formula("i", "i"), {1ULL << 40}), "at b[1099511627775]"));
    CHECK(contains(checked(w.values("a"), {9}), "wrong-shape"));
    CHECK(checked(w.formula("rc", "r"), {8}) ==
          "formula-indices: this formula has 2 indices, but 'b' is int[8]");
}

}  // namespace clpipe::test
