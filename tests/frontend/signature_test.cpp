#include "frontend/reading.hpp"

using namespace clpipe;
using namespace clpipe::test;

TEST_CASE("parameters have their kinds, spaces and real types") {
    const KernelInfo kernel = kernel_in(R"(
        typedef float real;
        typedef global const real* input;
        typedef enum { red, green } colour;
        void helper(int kernel_size) {}
        kernel void all(input a, constant int4* b, local half* c, global void* d, global uint e[],
                        global float (*f)[3], real g, colour h, write_only image2d_array_t i, sampler_t j,
                        global const real* restrict k, image1d_buffer_t l) {})");
    const auto& p = kernel.parameters;
    REQUIRE(p.size() == 12);
    CHECK(text_at(p[0].span) == "a");
    CHECK(p[0].type->name == "float");
    CHECK((p[1].space == AddressSpace::constant && p[1].type->name == "int4"));
    CHECK((p[2].space == AddressSpace::local && p[2].type->name == "half"));
    CHECK((p[3].kind == Parameter::Kind::pointer && !p[3].type));
    CHECK((p[4].kind == Parameter::Kind::pointer && p[4].spelling == "global uint*"));
    CHECK(p[5].type->name == "float[3]");
    CHECK((p[6].kind == Parameter::Kind::value && p[6].type->name == "float"));
    CHECK(p[7].type->size == 4);
    CHECK((p[8].image_kind == ImageKind::image2d_array && p[8].image_access == Access::write_only));
    CHECK(p[9].kind == Parameter::Kind::sampler);
    CHECK(p[10].spelling == "global const real*restrict");
    CHECK(p[11].image_kind == ImageKind::image1d_buffer);
}

TEST_CASE("layouts are clang's") {
    const ProgramInfo program = read_code(R"(
        typedef struct body_s { float3 pos; char tag; } Body;
        struct __attribute__((packed)) Pair { char a; int b; };
        typedef struct __attribute__((aligned(32))) { struct Inner { short s[3]; } inner; } Wide;
        typedef union { int i; double d; } Either;
        typedef struct { char c; struct { int x, y; }; union { float f; uint u; }; } Flat;)");
    const auto& types = program.types;
    CHECK(types.at("Body") == types.at("body_s"));
    CHECK((types.at("Body")->name == "Body" && types.at("Body")->size == 32));
    CHECK((types.at("Pair")->packed && types.at("Pair")->fields[1].offset == 1));
    CHECK((types.at("Wide")->size == 32 && types.at("Inner")->size == 6));
    CHECK((types.at("Either")->is_union && types.at("Either")->size == 8));
    CHECK(member_names(*types.at("Flat")) == std::vector<std::string>{"c", "x", "y", "f"});
    CHECK(types.at("Flat")->field("f")->offset == 12);
}

TEST_CASE("what the host cannot share is marked, also through typedefs") {
    const ProgramInfo program = read_code(R"(
        typedef size_t count;
        typedef struct Node { int value; global struct Node* next; } Node;
        typedef struct { count n[2]; } Counted;
        typedef struct { bool flag; } Flagged;
        kernel void k(global count* a, global ulong* b) {})");
    CHECK(unshareable_part(program.types.at("Node"))->type->name == "global struct Node*");
    CHECK(unshareable_part(program.types.at("Counted"))->type->name == "size_t");
    CHECK(text_at(unshareable_part(program.types.at("Flagged"))->span) == "flag");
    CHECK(unshareable_part(program.kernels[0].parameters[0].type));
    CHECK(!unshareable_part(program.kernels[0].parameters[1].type));
}

TEST_CASE("atomic types are their values") {
    const KernelInfo kernel = kernel_in("kernel void k(global atomic_uint* a) {}", "-cl-std=CL2.0");
    CHECK(kernel.parameters[0].type->name == "uint");
}

TEST_CASE("required sizes and static data are read") {
    const ProgramInfo program = read_code(R"(
        #define SIDE 8
        constant int used[100] = {1}, unused[7] = {2};
        constant sampler_t nearest = CLK_FILTER_NEAREST;
        int look(int i) { return used[i]; }
        __attribute__((reqd_work_group_size(SIDE * 2, SIDE, 1))) kernel void k(global int* a);
        kernel void k(global int* a) {
            local float tile[SIDE][SIDE + 1];
            local int* p;
            a[0] = look(a[1]);
        })");
    REQUIRE(program.kernels.size() == 1);
    const KernelInfo& kernel = program.kernels[0];
    CHECK(kernel.required_group == Size3{16, 8, 1});
    REQUIRE(kernel.local_data.size() == 1);
    CHECK(kernel.local_data[0].bytes == 288);
    REQUIRE(kernel.constant_data.size() == 1);
    CHECK(kernel.constant_data[0].bytes == 400);
    CHECK(program.constant_data.size() == 2);
}

TEST_CASE("restrict is seen through typedefs and in array form") {
    const KernelInfo kernel = kernel_in(R"(
        typedef global int* restrict only;
        kernel void k(global int* restrict a, only b, global int c[restrict], global int* restricted) {})");
    std::string names;
    for (const Parameter& each : kernel.parameters) names += each.is_restrict ? each.name : "";
    CHECK(names == "abc");
}

TEST_CASE("each sampler from the source counts once") {
    const KernelInfo kernel = kernel_in(R"(
        constant sampler_t used = CLK_FILTER_LINEAR, unused = CLK_FILTER_NEAREST;
        float4 look(image2d_t in) { return read_imagef(in, used, (float2)0); }
        kernel void k(image2d_t in, sampler_t given) {
            const sampler_t own = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            const sampler_t alias = given;
            look(in) + read_imagef(in, used, (float2)0) + read_imagef(in, own, (float2)0) +
                read_imagef(in, alias, (float2)0) + read_imagef(in, CLK_FILTER_NEAREST, (float2)0);
        })");
    CHECK(kernel.declared_samplers.size() == 3);
}

TEST_CASE("global variables are listed with their sizes") {
    const ProgramInfo program = read_code(R"(
        global int plain[10];
        extern global int set;
        int set = 1;
        constant int table[2] = {1, 2};
        kernel void k(global int* a) { static global long calls; global int* p = a; })",
                                          device_with(""), "-cl-std=CL2.0");
    std::string text;
    for (const StaticData& each : program.global_data) text += each.name + std::to_string(each.bytes) + " ";
    CHECK(text == "plain40 set4 calls8 ");
}

TEST_CASE("a required size may be any constant expression, and kernel may come from a macro") {
    const ProgramInfo program = read_code(R"(
        #define GLUE(a, b) a##b
        #define ENTRY(size) GLUE(__ker, nel) __attribute__((reqd_work_group_size(size, 1, 1))) void
        enum { lanes = 4 };
        ENTRY(lanes * sizeof(int2)) first(void) {}
        ENTRY((1 << 3) + 0x10u) second(void) {}
        __attribute__((noinline)) void helper(int kernel_size) {}
        __kernel_exec(5, float4) void third(void) {})");
    REQUIRE(program.kernels.size() == 3);
    CHECK(program.kernels[0].required_group == Size3{32, 1, 1});
    CHECK(program.kernels[1].required_group == Size3{24, 1, 1});
    CHECK(!program.kernels[2].required_group);
}
