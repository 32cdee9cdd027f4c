#include "frontend/reading.hpp"

using namespace clpipe;
using namespace clpipe::test;

namespace {

std::string missing_in(const std::string& code, const DeviceProfile& device,
                       const std::string& options = "") {
    const ProgramInfo program = read_code(code, device, options);
    std::string text = errors_in(program);
    for (const FeatureUse& use : program.missing_features)
        text += use.extension + "@" + std::to_string(use.span.line());
    return text;
}

}  // namespace

TEST_CASE("a feature that the device lacks is named at its first use, with no other error") {
    const auto check = [](const std::string& feature, const std::string& code,
                          const std::string& options = "") {
        CHECK(missing_in(code, device_with(""), options) == feature + "@2");
        CHECK(missing_in(code, device_with(feature), options).empty());
    };
    check("cl_khr_fp64", "\nkernel void k(global double4* a) { a[0] = sqrt(a[1]); }");
    check("cl_khr_fp64", "\nkernel void k(global double* a) { a[0] /= 2; }", "-cl-std=CL3.0");
    check("cl_khr_fp16",
          "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half* a) { a[0] += 1; }");
    check("cl_khr_int64_base_atomics", "\nkernel void k(global long* a) { atom_add(a, 1L); }");
    check("cl_khr_int64_base_atomics", "\nkernel void k(global long* a) { atom_add(a, 1); }");
    check("cl_khr_3d_image_writes",
          "\nkernel void k(write_only image3d_t a) { write_imagef(a, (int4)0, (float4)0); }");
    check("cl_khr_subgroups", "\nkernel void k(global int* a) { a[0] = get_sub_group_id(); }",
          "-cl-std=CL2.0");
    check("__opencl_c_read_write_images", "\nkernel void k(read_write image2d_t a) {}", "-cl-std=CL3.0");
}

TEST_CASE("a device without images lacks them in every version") {
    DeviceProfile device = device_with("");
    device.properties["image_support"] = false;
    for (const char* options : {"", "-cl-std=CL3.0"}) {
        CHECK(missing_in("kernel void k(image2d_t a) {}", device, options) == "__opencl_c_images@1");
    }
}

TEST_CASE("the source is read with the device's macros and address width") {
    const std::string code = R"(
        #ifdef cl_khr_fp64
        typedef double real;
        #else
        typedef float real;
        #endif
        typedef char address[sizeof(size_t)];
        #if __OPENCL_VERSION__ != 300 || !__IMAGE_SUPPORT__ || !__ENDIAN_LITTLE__ || !defined(cl_acme_x)
        #error wrong macros
        #endif
        kernel void k(global real* a, global half* stored) { a[0] = 0.5 * vload_half(0, stored); })";
    const ProgramInfo small = read_code(code, device_with("cl_acme_x", 32));
    CHECK((errors_in(small).empty() && small.missing_features.empty()));
    CHECK((small.types.at("real")->size == 4 && small.types.at("address")->size == 4));
    CHECK(read_code(code, device_with("cl_khr_fp64 cl_acme_x")).types.at("real")->size == 8);
}

TEST_CASE("a feature that the profile is silent about is not checked") {
    const ProgramInfo program = read_code("kernel void k(global double* a) {}", DeviceProfile{"vague"});
    CHECK((program.errors.empty() && program.missing_features.empty()));
    CHECK(program.not_checked ==
          std::vector<std::string>{"whether vague has cl_khr_fp64: its profile does not say"});
}

TEST_CASE("vendor code is left to the device's compiler") {
    const std::string builtin = "kernel void k(global uint* a) { a[0] = amd_shuffle(a[1]); }";
    CHECK(read_code(builtin, device_with("")).errors.size() == 1);
    for (const std::string& code : {builtin, std::string(R"(kernel void k(global uint* a) {
             asm volatile("mov.u32 %0, %warpid;" : "=r"(a[0])); })")}) {
        const ProgramInfo program = read_code(code, device_with("cl_amd_media_ops"));
        CHECK(errors_in(program).empty());
        CHECK((program.declarations_intact && program.not_checked.size() == 1));
        CHECK(program.kernels.at(0).parameters[0].usage.may_write);
    }
}

TEST_CASE("a branch for other vendors is not held against the source") {
    const ProgramInfo program = read_code(R"(
        #if defined(__NV_CL_C_VERSION)
        #define WARP 32
        #else
        #error unknown vendor
        #endif
        kernel void k(global int* a) { a[0] = WARP; })");
    CHECK(errors_in(program).empty());
    CHECK((program.declarations_intact && program.not_checked.size() == 1));
}

TEST_CASE("only errors outside bodies put the declarations in doubt") {
    const ProgramInfo body = read_code("kernel void k(global int* a) {\n  a[0] = WIDTH;\n}");
    CHECK(errors_in(body) == "2:10 compile-error: use of undeclared identifier 'WIDTH'\n");
    CHECK(contains(body.errors[0].remarks.at(0).message, "defines: {WIDTH: ...}"));
    CHECK(body.declarations_intact);
    CHECK(!read_code("kernel void k(global real* a) {}").declarations_intact);
    CHECK(!read_code("kernel void k() {\nkernel void other() {}").declarations_intact);
}
