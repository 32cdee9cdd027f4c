#include <cmath>

#include "support/scratch.hpp"
#include "world.hpp"

namespace clpipe::test {
namespace {

Comparison compared(const std::string& type, const std::string& got, const std::string& wanted,
                    const Tolerance& tolerance, const Shape& shape = {1}) {
    World w;
    return compare(w.make(got, type, shape), *array_source(w.make(wanted, type, shape)), tolerance);
}

bool passes(const std::string& type, const std::string& got, const std::string& wanted,
            const Tolerance& tolerance = {}) {
    return compared(type, got, wanted, tolerance).passed;
}

std::string report_of(const Diagnostic& diagnostic) {
    std::string text = code_of(diagnostic) + ": " + diagnostic.message;
    for (const Remark& remark : diagnostic.remarks) text += "\n" + remark.message;
    return text;
}

}  // namespace

TEST_CASE("no tolerance joins NaN or infinity to anything else") {
    const Tolerance wide{INFINITY, 1, UINT64_MAX};
    for (const char* type : {"half", "float", "double"}) {
        CHECK(passes(type, "nan", "-nan"));
        CHECK(passes(type, "inf", "inf"));
        CHECK(passes(type, "0.0", "-0.0"));
        CHECK(!passes(type, "nan", "1", wide));
        CHECK(!passes(type, "1", "inf", wide));
        CHECK(!passes(type, "-inf", "inf", wide));
    }
}

TEST_CASE("an element passes by abs and rel together, or by ulp") {
    CHECK(passes("float", "103", "100", {1, 0.02}));
    CHECK(!passes("float", "103.5", "100", {1, 0.02}));
    CHECK(passes("float", "1 + 0x1p-22", "1", {.ulp = 2}));
    CHECK(!passes("float", "1 + 0x1p-22", "1", {.ulp = 1}));
    CHECK(passes("half", "0x1p-24", "-0x1p-24", {.ulp = 2}));
    CHECK(!passes("half", "0x1p-24", "-0x1p-24", {.ulp = 1}));
    CHECK(!passes("ulong", "0xffffffffffffffff", "0xfffffffffffffffe"));
    CHECK(passes("ulong", "0xffffffffffffffff", "0xfffffffffffffffe", {1}));
    CHECK(!passes("long", "0x7fffffffffffffff", "-0x7fffffffffffffff", {5}));
}

TEST_CASE("padding is ignored, and an element with several bad fields counts once") {
    World w;
    const HostArray got = w.make("[[1, 2, 3], [1, 9, 9]]", "Body", {2});
    got.data()[1] = std::byte{0xff};
    const auto wanted = array_source(w.make("[[1, 2, 3], [1, 2, 3]]", "Body", {2}));
    CHECK(compare(got, *wanted, {}).failing == 1);
    CHECK(compare(got, *wanted, {.mismatches = 1}).passed);
    CHECK(compare(got, *wanted, {}).first->member == ".pos.x");
}

TEST_CASE("the first and the worst element are found across threads") {
    World w;
    const HostArray got = w.make(w.formula("i", "if(i == 300000, 2, if(i == 900000 or i == 990000, 5, 0))"),
                                 "float", {1000000});
    const Comparison found = compare(got, *open_data(w.values("0"), {got.layout}, w), {});
    CHECK((found.failing == 3 && found.first->element == 300000 && found.worst->element == 900000));
}

TEST_CASE("the peak of PSNR is the range of a small integer, or else the largest expected value") {
    CHECK(std::abs(*compared("uchar", "[11, 20]", "[10, 21]", {.psnr = 40}, {2}).psnr - 48.1308) < 1e-4);
    CHECK(std::abs(*compared("int", "[11, -101]", "[10, -100]", {.psnr = 40}, {2}).psnr - 40) < 1e-9);
    CHECK(passes("uchar", "11", "10", {.psnr = 48}));
    CHECK(!passes("uchar", "11", "10", {.psnr = 49}));
    CHECK(!passes("uchar", "12", "10", {.abs = 1, .psnr = 10}));
    CHECK(!passes("float", "nan", "1", {.psnr = 1}));
    CHECK(passes("float", "0", "0", {.psnr = 1000}));
}

TEST_CASE("the report counts places in the whole resource") {
    const Tolerance tolerance{.ulp = 1};
    const Comparison found = compared("float2", "[1, 1, 1, 1 + 0x1p-22, 1, 1, 3, 1]", "1", tolerance, {2, 2});
    CHECK(report_of(describe_mismatch(found, tolerance, "grid", {{4, 5}, {{1, 3}, {2, 4}}, {2, 2}}, {})) ==
          "mismatch: 'grid[1:3, 2:4]' differs from the expected data in 2 of 4 elements\n"
          "first: grid[1, 3].y is 1.0000002, expected 1 (error: abs 2.38e-07, rel 2.38e-07, 2 ulp)\n"
          "worst: grid[2, 3].x is 3, expected 1 (error: abs 2, rel 2, 12582912 ulp)\n"
          "the tolerance is 1 ulp");
}

TEST_CASE("a heat map marks failing and tolerated errors") {
    World w;
    const Scratch scratch;
    const Path path = scratch.folder() / "map.png";
    const auto zeros = array_source(w.make("0", "float", {1}));
    CHECK(!save_heat_map(w.make("1", "float", {6}), *zeros, {}, path));
    REQUIRE(save_heat_map(w.make("[[0, 0.5], [4, nan]]", "float", {2, 2}), *zeros, {1}, path));
    const ArrayLayout pixels = layout_of("uchar3", {2, 2});
    CHECK(text_of(produced(*open_file({path}, {pixels}), pixels)) ==
          "[0, 0, 0] [0, 0, 96] [255, 255, 0] [255, 0, 255]");
}

TEST_CASE("the first NaN is found in element order") {
    World w;
    const auto found = find_nan(w.make("[[0, 0, 0], [0, 0, nan], [0, nan, 0]]", "Body", {3}));
    CHECK((found && found->element == 1 && found->member == ".mass"));
    CHECK(!find_nan(w.make("inf", "half", {3000})));
}

TEST_CASE("printed arrays line up, and large ones lose their middle") {
    World w;
    CHECK(format_array(w.make("[[1, -20], [300, 4]]", "int", {2, 2})) == "[[  1, -20],\n [300,   4]]");
    CHECK(format_array(w.make(w.formula("i", "i"), "int", {5000})) == "[0, 1, 2, ..., 4997, 4998, 4999]");
    CHECK(format_array(w.make("0.1", "float", {})) == "0.1");
}

}  // namespace clpipe::test
