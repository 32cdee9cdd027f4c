#include "base/diagnostic.hpp"
#include "device/profile_file.hpp"
#include "support/catch.hpp"

using namespace clpipe;

namespace {

const std::string two_platforms = R"(#PLATFORMS   2
  CL_PLATFORM_NAME      Portable Computing Language
  CL_PLATFORM_VERSION   OpenCL 1.2 pocl 1.1

  CL_PLATFORM_NAME      Graphics
  CL_PLATFORM_VERSION   OpenCL 3.0

[POCL/*]  CL_PLATFORM_NAME   Portable Computing Language
[POCL/*] #DEVICES   1
[POCL/0]  CL_DEVICE_NAME   pthread-Some CPU
[POCL/0]  CL_DEVICE_TYPE   CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU
[POCL/0]  CL_DEVICE_VERSION   OpenCL 1.2 pocl
[POCL/0]  CL_DEVICE_OPENCL_C_VERSION   OpenCL C 1.2 pocl
[POCL/0]  CL_DEVICE_QUEUE_PROPERTIES   CL_QUEUE_PROFILING_ENABLE
[POCL/0]  CL_DEVICE_LOCAL_MEM_SIZE   <printDeviceInfo:78: get CL_DEVICE_LOCAL_MEM_SIZE : error -30>
[POCL/0]  CL_DEVICE_EXTENSIONS   cl_khr_icd   cl_khr_fp64

[GFX/*]    CL_PLATFORM_NAME   Graphics
[GFX/0]    CL_DEVICE_NAME   Card 3090
[GFX/0]    CL_DEVICE_VENDOR_ID   0x10de
[GFX/0]    CL_DEVICE_TYPE   CL_DEVICE_TYPE_GPU
[GFX/0]    CL_DEVICE_OPENCL_C_ALL_VERSIONS   OpenCL C:0x402000 OpenCL C:0xc00000
[GFX/0]    CL_DEVICE_OPENCL_C_FEATURES   __opencl_c_fp64:0xc00000
[GFX/0]    CL_DEVICE_MAX_WORK_ITEM_SIZES   1024 1024 64
[GFX/0]    CL_DEVICE_IMAGE_SUPPORT   CL_TRUE
[GFX/0]    CL_DEVICE_EXTENSIONS
)";

template <typename Work>
Diagnostic refusal_of(const Work& work) {
    Diagnostics found;
    found.attempt(work);
    REQUIRE(found.all().size() == 1);
    return found.all()[0];
}

std::string refusal_of_text(const std::string& text) {
    const Diagnostic refusal = refusal_of([&] { parse_profiles("p", text); });
    CHECK(test::code_of(refusal) == "invalid-profile");
    return refusal.message;
}

std::string json_with(const std::string& device) {
    return R"({"clpipe_profile": 1, "devices": [{)" + device + "}]}";
}

}  // namespace

TEST_CASE("clinfo output gives each device with its platform") {
    const auto devices = parse_profiles("p", two_platforms);
    REQUIRE(devices.size() == 2);
    CHECK(devices[0].text("type") == "cpu");
    CHECK(devices[0].text("platform_version") == "OpenCL 1.2 pocl 1.1");
    CHECK(devices[0].number("queue_on_host_properties") == 2U);
    CHECK(!devices[0].number("local_mem_size"));
    CHECK(devices[0].language_versions() == std::vector<unsigned>{100, 110, 120});
    CHECK(devices[1].number("vendor_id") == 0x10deU);
    CHECK(devices[1].numbers("max_work_item_sizes") == std::vector<uint64_t>{1024, 1024, 64});
    CHECK(devices[1].language_versions() == std::vector<unsigned>{120, 300});
    CHECK(devices[1].flag("image_support") == true);
}

TEST_CASE("profiles saved on Windows read like clean ones") {
    const std::string clean = export_profiles(parse_profiles("p", two_platforms));
    for (const std::string& text : {two_platforms, clean}) {
        std::string utf8 = "\xEF\xBB\xBF";
        std::string utf16 = "\xFF\xFE";
        for (const char each : text) {
            if (each == '\n') utf8 += '\r';
            utf8 += each;
            utf16 += {each, '\0'};
        }
        CHECK(export_profiles(parse_profiles("p", utf8)) == clean);
        CHECK(export_profiles(parse_profiles("p", utf16)) == clean);
    }
}

TEST_CASE("an extension is present, absent or not known") {
    const auto devices = parse_profiles("p", two_platforms);
    CHECK(devices[0].has_extension("__opencl_c_fp64") == true);
    CHECK(devices[1].has_extension("cl_khr_fp64") == true);
    CHECK(devices[1].has_extension("cl_khr_fp16") == false);
    CHECK(!DeviceProfile{}.has_extension("cl_khr_fp64").has_value());

    const DeviceProfile partial = load_profiles("qualcomm-adreno-650", "").front();
    CHECK(partial.has_extension("cl_khr_fp16") == true);
    CHECK(partial.has_extension("cl_khr_fp64") == false);
    CHECK(!partial.has_extension("cl_khr_subgroups").has_value());
}

TEST_CASE("a device has what its version and its profile require") {
    const auto has = [](const char* profile, const char* extension) {
        return load_profiles(profile, "").front().has_extension(extension);
    };
    CHECK(has("amd-gfx1010", "cl_khr_depth_images") == true);
    CHECK(has("amd-gfx1010", "__opencl_c_atomic_order_acq_rel") == true);
    CHECK(!has("nvidia-rtx-3090", "cl_khr_depth_images").has_value());
    CHECK(has("nvidia-h100", "cl_khr_depth_images") == false);
    CHECK(has("apple-m1", "cl_khr_local_int32_base_atomics") == true);
    CHECK(!has("nvidia-tesla-c2050", "cl_khr_local_int32_base_atomics").has_value());
    CHECK(has("opencl-1.2-full", "cles_khr_int64") == true);
    CHECK(has("opencl-1.2-embedded", "__opencl_c_int64") == false);
    CHECK(!has("raspberry-pi-3", "cles_khr_int64").has_value());
}

TEST_CASE("an OpenCL 3.0 device takes OpenCL C 3.0 though it reports 1.2") {
    CHECK(load_profiles("nvidia-rtx-3050-laptop", "")[0].language_versions() ==
          std::vector<unsigned>{100, 110, 120, 300});
}

TEST_CASE("every built-in profile has its file's name and a source, and survives an export") {
    const auto profiles = builtin_profiles();
    CHECK(profiles.size() >= 15);
    for (const DeviceProfile& profile : profiles) {
        CHECK(load_profiles(profile.name, "")[0].properties == profile.properties);
        CHECK(!profile.source.empty());
        const DeviceProfile again = parse_profiles("p", export_profiles({&profile, 1})).front();
        CHECK(again.properties == profile.properties);
        CHECK(again.absent_extensions == profile.absent_extensions);
        for (const SupportedFormats& list : profile.image_formats)
            CHECK(*again.formats(list.kind, list.access) == list.formats);
    }
}

TEST_CASE("a file that is no profile is refused with the cause") {
    CHECK(refusal_of_text("Number of platforms   0\n") == "'p' lists no device");
    CHECK(refusal_of_text("#PLATFORMS  0\n") == "'p' lists no device");
    CHECK(refusal_of_text("") == "'p' is neither a JSON profile nor the output of clinfo");
    CHECK(refusal_of_text("CL_DEVICE_NAME x\nCL_DEVICE_LOCAL_MEM_SIZE 48KiB") ==
          "'48KiB' is not a value of CL_DEVICE_LOCAL_MEM_SIZE");
    CHECK(refusal_of_text("{\"a\": ") == "this is not valid JSON");
    CHECK(refusal_of_text("{\"a\": " + std::string(100000, '[')) == "a profile nests at most 16 levels deep");
    CHECK(refusal_of_text(R"({"clpipe_profile": 2})") ==
          "this is a profile of version 2, but this clpipe reads version 1");
    CHECK(refusal_of_text(json_with(R"("properties": {"local_mem": 1})")) ==
          "a device has no property 'local_mem'");
    CHECK(refusal_of_text(json_with(R"("properties": {"local_mem_size": -1})")) ==
          "'local_mem_size' must be a whole number, 0 or more");
    CHECK(refusal_of_text(json_with(R"("image_formats": {"2d": {"read_only": ["rgba"]}})"))
              .starts_with("'rgba' must be"));
}

TEST_CASE("a profile cut off anywhere is read or refused") {
    size_t refused = 0;
    for (const std::string& text : {two_platforms, export_profiles(parse_profiles("p", two_platforms))}) {
        for (size_t length = 0; length < text.size(); length += 3) {
            refused += Diagnostics().attempt([&] { parse_profiles("p", text.substr(0, length)); }) ? 0 : 1;
        }
    }
    CHECK(refused > 0);
}

TEST_CASE("an unknown profile suggests a built-in one") {
    const Diagnostic refusal = refusal_of([] { load_profiles("h100", ""); });
    CHECK(test::code_of(refusal) == "unknown-profile");
    CHECK(refusal.remarks.at(0).message.find("nvidia-h100") != std::string::npos);
}

TEST_CASE("a device is picked by index, type or part of a name") {
    const auto devices = parse_profiles("p", two_platforms);
    for (const char* selector : {"0", "CPU", "pthread", "PoCL", "portable"})
        CHECK(select_device(devices, selector) == 0);
    for (const char* selector : {"", "1", "gpu", "3090", "graphics"})
        CHECK(select_device(devices, selector) == 1);
    CHECK(select_device({devices.data(), 1}, "") == 0);

    const Diagnostic refusal = refusal_of([&] { select_device(devices, "2"); });
    CHECK(test::code_of(refusal) == "no-device");
    CHECK(refusal.status == ExitStatus::no_device);
    CHECK(refusal.remarks.at(1).message == "device 1 is Card 3090 (gpu, Graphics)");
    CHECK(refusal_of([] { select_device({}, ""); }).message == "no OpenCL device was found");
}
