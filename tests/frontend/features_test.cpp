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

TEST_CASE("the functions of an absent extension are named") {
    const auto check = [](const std::string& extension, const std::string& function,
                          const std::string& arguments) {
        const std::string code =
            "kernel void k(global int* a, global atomic_float* f) { " + function + arguments + "; }";
        for (const char* options : {"-cl-std=CL2.0", "-cl-std=CL3.0"}) {
            INFO(code << options);
            CHECK(missing_in(code, device_with(""), options) == extension + "@1");
            CHECK(read_code(code, device_with(""), options).missing_features.at(0).used_by == function);
            CHECK(missing_in(code, device_with(extension), options).empty());
        }
    };
    check("cl_khr_subgroup_shuffle", "sub_group_shuffle", "(a[0], 0)");
    check("cl_khr_subgroup_shuffle_relative", "sub_group_shuffle_up", "(a[0], 1)");
    check("cl_khr_subgroup_ballot", "sub_group_ballot", "(1)");
    check("cl_khr_subgroup_non_uniform_vote", "sub_group_elect", "()");
    check("cl_khr_subgroup_clustered_reduce", "sub_group_clustered_reduce_add", "(a[0], 4)");
    check("cl_khr_extended_bit_ops", "bit_reverse", "(a[0])");
    check("cl_khr_integer_dot_product", "dot_4x8packed_uu_uint", "(1, 2)");
}

TEST_CASE("atomic orders and scopes are optional in OpenCL C 3.0") {
    const auto needs = [](const std::string& body, const std::string& options = "-cl-std=CL3.0") {
        const ProgramInfo program =
            read_code("kernel void k(global atomic_int* a) {" + body + "; }", device_with(""), options);
        std::string text = errors_in(program);
        for (const FeatureUse& use : program.missing_features)
            text += use.extension.substr(std::string("__opencl_c_atomic_").size()) +
                    (use.often_accepted ? "? " : " ");
        return text;
    };
    CHECK(needs("atomic_init(a, 1); atomic_load_explicit(a, memory_order_relaxed, memory_scope_work_group)")
              .empty());
    CHECK(needs("atomic_load_explicit(a, memory_order_acquire, memory_scope_work_group)") ==
          "order_acq_rel? ");
    CHECK(needs("atomic_load_explicit(a, memory_order_seq_cst, memory_scope_work_group)") ==
          "order_seq_cst? ");
    CHECK(needs("atomic_load_explicit(a, memory_order_relaxed, memory_scope_device)") == "scope_device? ");
    CHECK(needs("atomic_load_explicit(a, memory_order_relaxed, memory_scope_all_devices)") ==
          "scope_all_devices? ");
    CHECK(needs("atomic_load_explicit(a, memory_order_relaxed)").starts_with("scope_device"));
    const std::string implicit = needs("atomic_fetch_add(a, 1)");
    CHECK((implicit.starts_with("order_seq_cst") && contains(implicit, "scope_device")));
    CHECK(needs("atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);"
                "atomic_load_explicit(a, memory_order_relaxed, memory_scope_work_group)")
              .empty());
    CHECK(needs("atomic_fetch_add(a, work_group_any(1)); atomic_load_explicit(a, memory_order_seq_cst)",
                "-cl-std=CL2.0")
              .empty());
}

TEST_CASE("float atomics need their extension, but are often accepted") {
    const std::string code = "kernel void k(global atomic_float* a) { atomic_fetch_add(a, 1.0f); }";
    const FeatureUse use = read_code(code, device_with(""), "-cl-std=CL2.0").missing_features.at(0);
    CHECK((use.extension == "cl_ext_float_atomics" && use.often_accepted));
    CHECK(missing_in(code, device_with("cl_ext_float_atomics"), "-cl-std=CL2.0").empty());
}

TEST_CASE("an embedded device may lack 64-bit integers") {
    const auto needs = [](const std::string& body, const std::string& extensions = "") {
        DeviceProfile device = device_with(extensions);
        device.properties["profile"] = std::string("EMBEDDED_PROFILE");
        return missing_in("kernel void k(global int* a) {" + body + "}", device);
    };
    for (const char* body : {"ulong2 v;", "a[0] = (long)a[1] * a[2] >> 32;", "a[0] = upsample(a[1], 0U);"}) {
        CHECK(needs(body) == "cles_khr_int64@1");
        CHECK(needs(body, "cles_khr_int64").empty());
    }
    CHECK(needs("size_t i = get_global_id(0); a[i] = (ptrdiff_t)min(i, i + 1);").empty());
}

TEST_CASE("what a partial profile does not mention is not checked") {
    DeviceProfile partial = device_with("cl_khr_fp64");
    partial.absent_extensions = {"cl_khr_fp16"};
    for (const char* code : {"#ifndef cl_intel_subgroups\n#error needed\n#endif",
                             "#ifdef cl_khr_subgroups\ntypedef int lane;\n#endif\nkernel void k(lane a) {}",
                             "kernel void k(global uint* a) { a[0] = amd_bitalign(a[0], a[0], 8u); }",
                             "kernel void k(global uint* a) { a[0] = sub_group_shuffle(a[0], 0); }"}) {
        INFO(code);
        const ProgramInfo program = read_code(code, partial, "-cl-std=CL2.0");
        CHECK((errors_in(program).empty() && program.missing_features.empty()));
        // The signature that uses `lane` is listed too.
        CHECK(program.not_checked.size() == 1);
        CHECK(program.not_understood.size() == (contains(code, "lane") ? 1 : 0));
        CHECK(!missing_in(code, device_with("cl_khr_fp64"), "-cl-std=CL2.0").empty());
    }
    CHECK(read_code("kernel void k(global int* a) { a[0] = img_width; }", partial).errors.size() == 1);
    CHECK(read_code("#ifdef cl_intel_subgroups\nkernel void k() {}\n#endif", partial).kernels.size() == 1);
    CHECK(read_code("#ifdef cl_nv_pragma_unroll\n#define UNROLL\n#endif", partial).not_checked.size() == 1);
    CHECK(!missing_in("#ifndef cl_khr_fp16\n#error needed\n#endif", partial).empty());
}

TEST_CASE("the usual guards for doubles pass on a partial profile that has none") {
    DeviceProfile partial = device_with("");
    partial.absent_extensions = {"cl_khr_fp64"};
    const std::string preamble = R"(
        #if defined(cl_khr_fp64)
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        #elif defined(cl_amd_fp64)
        #pragma OPENCL EXTENSION cl_amd_fp64 : enable
        #endif
        kernel void narrow(global float* a) {})";
    CHECK(read_code(preamble, partial).not_checked.empty());
    const ProgramInfo program = read_code(preamble + R"(
        #if defined(cl_khr_fp64) || defined(cl_amd_fp64)
        kernel void wide(global double* a) {}
        #endif)",
                                          partial);
    CHECK((errors_in(program).empty() && program.missing_features.empty() && program.kernels.size() == 1));
}

TEST_CASE("an extension that the version makes mandatory has its macro") {
    DeviceProfile device = device_with("");
    device.properties["version"] = std::string("OpenCL 2.0");
    CHECK(missing_in("#if !cl_khr_depth_images || !cl_khr_image2d_from_buffer\n#error\n#endif", device,
                     "-cl-std=CL2.0")
              .empty());
}

TEST_CASE("an option that OpenCL does not define is not checked") {
    const auto unchecked = [](const std::string& options, const std::string& version = "OpenCL 3.0") {
        DeviceProfile device = device_with("");
        device.properties["version"] = version;
        return read_code("", device, options).not_checked;
    };
    CHECK(unchecked("-cl-fast-relaxed-math -w -g -DA=1 -I. -cl-std=CL1.2").empty());
    CHECK(contains(unchecked("-cl-fast-relaxed-maths").at(0), "'-cl-fast-relaxed-maths'"));
    CHECK(unchecked("-cl-uniform-work-group-size", "OpenCL 1.2").size() == 1);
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

TEST_CASE("a signature that depends on a driver's macro is not checked") {
    const ProgramInfo program = read_code(R"(
        #ifdef __NV_CL_C_VERSION
        #define WARP 32
        #else
        #define WARP 64
        #endif
        __attribute__((reqd_work_group_size(WARP, 1, 1))) kernel void sized(global int* a) {}
        kernel void plain(global int* a) { a[0] = WARP; })");
    REQUIRE(program.not_understood.size() == 1);
    CHECK(contains(program.not_understood[0], "such as that of 'sized'"));
}

TEST_CASE("only errors outside bodies put the declarations in doubt") {
    const ProgramInfo body = read_code("kernel void k(global int* a) {\n  a[0] = WIDTH;\n}");
    CHECK(errors_in(body) == "2:10 compile-error: use of undeclared identifier 'WIDTH'\n");
    CHECK(contains(body.errors[0].remarks.at(0).message, "defines: {WIDTH: ...}"));
    CHECK(body.declarations_intact);
    CHECK(!read_code("kernel void k(global real* a) {}").declarations_intact);
    CHECK(!read_code("kernel void k() {\nkernel void other() {}").declarations_intact);
}
