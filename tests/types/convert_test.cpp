#include "types/convert.hpp"

#include "support/catch.hpp"

using namespace clpipe;

namespace {

std::string stored_as(const Type& type, const Value& value) {
    std::vector<std::byte> bytes(type->size);
    const std::string failure = test::failure_of([&] { store(value, *type, bytes.data(), {}); });
    return failure == "no failure" ? to_string(load(type, bytes.data())) : failure;
}

std::string stored_as(std::string_view type, const Value& value) {
    return stored_as(builtin_type(type), value);
}

Value integer_list(const std::vector<int>& numbers, std::vector<std::string> names = {}) {
    Composite list{nullptr, {}, std::move(names)};
    for (const int number : numbers) list.items.push_back(Value::integer(number));
    return Value::composite(std::move(list));
}

}  // namespace

TEST_CASE("integers keep their whole range and are never cut") {
    CHECK(stored_as("ulong", Value::integer(max_int)) == "18446744073709551615");
    CHECK(stored_as("long", Value::integer(min_int)) == "-9223372036854775808");
    CHECK(stored_as("int", Value::real(1e6)) == "1000000");
    CHECK(stored_as("uchar", Value::integer(256)) == "value-does-not-fit: 256 does not fit in uchar");
    CHECK(stored_as("uint", Value::integer(-1)) == "value-does-not-fit: -1 does not fit in uint");
    CHECK(stored_as("int", Value::real(2.5)) == "value-does-not-fit: 2.5 does not fit in int");
    CHECK(stored_as("ulong", Value::real(0x1p64)).starts_with("value-does-not-fit"));
    CHECK(stored_as("int", Value::text("a")) == "wrong-type: expected a number, but this is \"a\"");
    CHECK(test::failure_of([] { to_integer(Value::real(0.5), {}); }) ==
          "not-an-integer: expected an integer, but this is 0.5");
}

TEST_CASE("floating-point values round once, and do not overflow silently") {
    CHECK(stored_as("float", Value::real(0.1)) == "0.1");
    CHECK(stored_as("half", Value::real(2049)) == "2048");
    CHECK(stored_as("half", Value::real(70000)) == "value-does-not-fit: 70000 does not fit in half");
    // Through a double this would land on the tie and round down to 2^60.
    const Int above_tie = (Int{1} << 60) + (Int{1} << 36) + 1;
    CHECK(stored_as("float", Value::integer(above_tie)) == stored_as("float", Value::real(0x1p60 + 0x1p37)));
}

TEST_CASE("lists, mappings and single numbers fill vectors and structs") {
    const Type pair = struct_type({"Pair"}, {{"a", builtin_type("char")}, {"b", builtin_type("int2")}});
    CHECK(stored_as("int3", Value::integer(7)) == "[7, 7, 7]");
    CHECK(stored_as(pair, integer_list({1, 2, 3})) == "{a: 1, b: [2, 3]}");
    CHECK(stored_as(pair, integer_list({5}, {"b"})) == "{a: 0, b: [5, 5]}");
    CHECK(stored_as(pair, integer_list({5}, {"c"})) == "unknown-field: Pair has no field 'c'");
    CHECK(stored_as("int4", integer_list({1, 2, 3})) == "wrong-count: int4 takes 4 values, but this has 3");
}
