#include <cmath>
#include <cstring>
#include <set>

#include "data/forms/philox.hpp"
#include "world.hpp"

namespace clpipe::test {
namespace {

std::vector<double> reals_of(const HostArray& array) {
    std::vector<double> numbers;
    for (uint64_t i = 0; i < array.layout.count(); ++i)
        numbers.push_back(to_real(load(array.layout.type, array.element(i)), {}));
    return numbers;
}

}  // namespace

TEST_CASE("the words are those of Philox4x32-10") {
    std::vector<uint64_t> words(4);
    draw_integers({0, 0}, 0, UINT32_MAX, words);
    // Random123's known answer for a counter and a key of zeros.
    CHECK(words == std::vector<uint64_t>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
}

TEST_CASE("random values never change, since users' goldens depend on them") {
    World w;
    CHECK(w.show(w.random("0", "1"), "float", {3}) == "0.89025915 0.89468473 0.58572596");
    CHECK(w.show(w.random("-1", "1", "1 << 40"), "double", {2}) == "0.18953224368325916 0.40926012978181614");
    CHECK(w.show(w.random("0", "1"), "half2", {2}) == "[0.8901367, 0.027450562] [0.89453125, 0.25976562]");
    CHECK(w.show(w.random("-50", "50"), "int", {5}) == "39 39 8 21 17");
    CHECK(w.show(w.random("0", "3 << 30"), "uint", {6}) ==
          "232583856 1350913772 882475659 2291154845 2164657940 2815711630");
    CHECK(w.show(w.random("0", "3 << 62"), "ulong", {4}) ==
          "1622236386614375088 6758392894557094539 12093389370128994068 9077225426342927285");
    CHECK(w.show(w.random("0", "0x1p64"), "ulong", {1}) == "16504019988892878448");
    CHECK(w.show(w.normal("0", "1"), "double", {6}) ==
          "2.005932501988978 0.691251220744648 0.4942180334932517 -1.9749614725635616 -1.0056466576631689 "
          "-0.784085968143672");
    CHECK(w.show(w.normal("100", "15"), "uchar", {4}) == "130 110 107 70");
}

TEST_CASE("random values do not depend on how the array is cut") {
    World w;
    for (const DataSpec& spec : {w.random("0", "100"), w.normal("0", "9")}) {
        const HostArray whole = w.make(spec, "Body", {3000});
        const HostArray part = HostArray::allocate(layout_of("Body", {1500}));
        open_data(spec, {layout_of("Body", {2600})}, w)->produce({1001, 2501}, part.data());
        CHECK(std::memcmp(part.data(), whole.element(1001), part.layout.bytes()) == 0);
    }
}

TEST_CASE("lanes and fields with one seed get different values") {
    World w;
    const DataSpec each = w.random("0", "1");
    const HostArray bodies =
        w.make(DataSpec{{}, FieldsData{{{{"pos"}, each}, {{"mass"}, each}}}}, "Body", {1});
    std::set<int> values;
    for (const Member& leaf : leaves_of(body_type()))
        values.insert(static_cast<int>(1e4 * to_real(load(leaf.type, bodies.data() + leaf.offset), {})));
    CHECK(values.size() == 5);
}

TEST_CASE("the upper bound stays out after rounding") {
    World w;
    CHECK(w.show(w.random("2048", "2050"), "half", {6}) == "2048 2048 2048 2048 2048 2048");
    const std::vector<double> halves = reals_of(w.make(w.random("0.1", "1"), "half", {20000}));
    CHECK(*std::max_element(halves.begin(), halves.end()) == 1 - 0x1p-11);
    CHECK(*std::min_element(halves.begin(), halves.end()) >= 0.1);
    CHECK(w.show(w.random("255", "256"), "uchar", {2}) == "255 255");
    CHECK(w.show(w.random("0", "257"), "uchar", {2}) ==
          "value-does-not-fit: values from 0 to 256 do not fit in uchar");
    CHECK(w.show(w.random("1", "1"), "float", {2}) == "random-range: no float is at least 1 and below 1");
    CHECK(w.show(w.normal("0", "-1"), "float", {2}) == "random-range: the standard deviation -1 is negative");
}

TEST_CASE("integers are unbiased in a range that divides no power of two") {
    World w;
    // Scaling without redrawing would give multiples of 3 half of the time.
    const std::vector<double> numbers = reals_of(w.make(w.random("0", "3 << 30"), "uint", {30000}));
    const auto multiples =
        std::count_if(numbers.begin(), numbers.end(), [](double x) { return std::fmod(x, 3) == 0; });
    CHECK(std::abs(multiples - 10000) < 400);
}

TEST_CASE("normal values follow the normal distribution") {
    World w;
    std::vector<double> numbers = reals_of(w.make(w.normal("0", "1"), "double", {40000}));
    std::sort(numbers.begin(), numbers.end());
    double largest_gap = 0;
    for (size_t i = 0; i < numbers.size(); ++i) {
        largest_gap = std::max(largest_gap, std::abs(std::erfc(-numbers[i] / std::sqrt(2)) / 2 -
                                                     static_cast<double>(i) / 40000));
    }
    // Kolmogorov and Smirnov's limit at the 1% level.
    CHECK(largest_gap < 1.63 / 200);
}

}  // namespace clpipe::test
