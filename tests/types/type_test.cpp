#include "types/type.hpp"

#include "support/catch.hpp"

using namespace clpipe;

namespace {

std::string leaf_places(const Type& type) {
    std::string text;
    for (const Member& leaf : leaves_of(type)) text += leaf.path + "@" + std::to_string(leaf.offset) + " ";
    return text;
}

}  // namespace

TEST_CASE("structs are laid out as OpenCL C lays them out") {
    const std::vector<Field> fields{{"tag", builtin_type("char")},
                                    {"pos", builtin_type("float3")},
                                    {"ids", array_type(builtin_type("short"), 2)}};
    const Type natural = struct_type({"S"}, fields);
    CHECK(leaf_places(natural) == ".tag@0 .pos.x@16 .pos.y@20 .pos.z@24 .ids[0]@32 .ids[1]@34 ");
    CHECK(natural->size == 48);
    CHECK(leaf_count(*natural) == 6);
    CHECK(struct_type({"S"}, fields, true)->size == 21);
    CHECK(struct_type({"S"}, fields, true, 8)->size == 24);
    CHECK(same_type(*natural, *struct_type({"Other"}, fields)));
    CHECK_FALSE(same_type(*natural, *struct_type({"S"}, fields, true)));
}

TEST_CASE("lanes go by letter or by number") {
    const Member wide{builtin_type("int16")};
    CHECK(member_of(wide, "sf")->offset == 60);
    CHECK(member_of(wide, "y")->offset == 4);
    CHECK_FALSE(member_of({builtin_type("int3")}, "w"));
    CHECK(array_type(array_type(builtin_type("int"), 3), 2)->name == "int[2][3]");
}
