#include <regex>

#include "device/profile_file.hpp"
#include "support/catch.hpp"

using namespace clpipe;

namespace {

const std::string default_form = R"(Number of platforms                  2
  Platform Name                      Old
  Platform Version                   OpenCL 1.2 old
  Platform Extensions                cl_khr_icd cl_khr_fp16

  Platform Name                      New
  Platform Version                   OpenCL 3.0 new

  Platform Name                      Old
Number of devices                    1
  Device Name                        Slow CPU
  Device Vendor ID                   0x8086
  Device Version                     OpenCL 1.2
  Device Type                        Default, CPU
  Max work item sizes                1024x1x1
  Local memory size                  <printDeviceInfo:7: get CL_DEVICE_LOCAL_MEM_SIZE : error -30>
  Queue properties
    Out-of-order execution           No
    Profiling                        Yes
  Device Extensions                  cl_khr_icd cl_khr_fp64

  Platform Name                      New
Number of devices                    1
  Device Name                        Fast GPU
  Device OpenCL C all versions       OpenCL C            0x402000 (1.2.0)
                                     OpenCL C            0xc00000 (3.0.0)
  Device OpenCL C features           __opencl_c_int64    0xc00000 (3.0.0)
                                     __opencl_c_pipes    0xc00000 (3.0.0)
  Device Type                        GPU
  Max work group size (AMD)          1024
  Max work group size                256
  Preferred / native vector sizes
    float                            4 / 2
  Half-precision Floating-point support      (n/a)
  Single-precision Floating-point support    (core)
    Denormals                        No
    Infinity and NANs                Yes
    Round to nearest                 Yes
    Round to zero                    No
    Round to infinity                No
    IEEE754-2008 fused multiply-add  No
    Support is emulated in software  No
    Correctly-rounded divide and sqrt operations  Yes
  Address bits                       32, Little-Endian
  Alignment of base address          2048 bits (256 bytes)
  Image support                      Yes
    Max 2D image size                16384x8192 pixels
  Local memory size per CU (AMD)     65536 (64KiB)
  Local memory size                  32768 (32KiB)
  Device Extensions                  cl_khr_icd cl_khr_subgroups cl_khr_depth_images
  Device Extensions with Version     cl_khr_icd          0x400000 (1.0.0)

NULL platform behavior
  clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL)  Success (1)
    Platform Name                    Old
    Device Name                      Slow CPU
)";

const std::string amd_form = R"(Number of platforms:	 1
  Platform Version:	 OpenCL 2.1 APP
  Platform Name:	 Accelerated

  Platform Name:	 Accelerated
Number of devices:	 2
  Device Type:		 CL_DEVICE_TYPE_GPU
  Vendor ID:		 1002h
  Max work items dimensions:	 3
    Max work items[0]:	 1024
    Max work items[1]:	 512
    Max work items[2]:	 64
  Max image 2D width:	 4096
  Constant buffer size:	 65536
  Name:			 first
  Version:		 OpenCL 2.0
  Extensions:		 cl_khr_fp64

  Device Type:		 CL_DEVICE_TYPE_CPU
  Image support:	 No
  Name:			 second
)";

std::string as_json(const std::string& text) {
    return export_profiles(parse_profiles("p", text));
}

}  // namespace

TEST_CASE("clinfo's default output gives each device once") {
    const auto devices = parse_profiles("p", default_form);
    REQUIRE(devices.size() == 2);
    CHECK(devices[0].name == "Slow CPU");
    CHECK(devices[0].text("type") == "cpu");
    CHECK(devices[0].text("platform_version") == "OpenCL 1.2 old");
    CHECK(devices[0].numbers("max_work_item_sizes") == std::vector<uint64_t>{1024, 1, 1});
    CHECK(devices[0].number("queue_on_host_properties") == 2U);
    CHECK(devices[0].has_extension("cl_khr_fp16") == false);
    CHECK(!devices[0].number("local_mem_size"));
    CHECK(!devices[0].text("vendor"));
    CHECK(devices[1].language_versions() == std::vector<unsigned>{120, 300});
    CHECK(devices[1].has_extension("__opencl_c_pipes") == true);
    CHECK(devices[1].number("max_work_group_size") == 256U);
    CHECK(devices[1].number("native_vector_width_float") == 2U);
    CHECK(devices[1].number("single_fp_config") == 134U);
    CHECK(devices[1].number("address_bits") == 32U);
    CHECK(devices[1].number("mem_base_addr_align") == 2048U);
    CHECK(devices[1].number("image2d_max_height") == 8192U);
    CHECK(devices[1].number("local_mem_size") == 32768U);
}

TEST_CASE("AMD's clinfo names a device after its limits") {
    const auto devices = parse_profiles("p", amd_form);
    REQUIRE(devices.size() == 2);
    CHECK(devices[0].name == "first");
    CHECK(devices[0].text("platform_version") == "OpenCL 2.1 APP");
    CHECK(devices[0].number("vendor_id") == 0x1002U);
    CHECK(devices[0].numbers("max_work_item_sizes") == std::vector<uint64_t>{1024, 512, 64});
    CHECK(devices[0].number("max_constant_buffer_size") == 65536U);
    CHECK(devices[0].has_extension("cl_khr_fp64") == true);
    CHECK(devices[1].name == "second");
    CHECK(devices[1].flag("image_support") == false);
}

TEST_CASE("a paste reads like the output itself") {
    for (const std::string& text : {default_form, amd_form}) {
        const auto edited = [&](const char* from, const char* to) {
            return as_json(std::regex_replace(text, std::regex(from), to));
        };
        const std::string clean = as_json(text);
        CHECK(edited("\n", "\r\n> > ") == clean);
        CHECK(edited("[ \t]+", " ") == clean);
        CHECK(edited("[ \t]+", "\xC2\xA0 ") == clean);
        CHECK(edited("\n *", "\n\n") == clean);
        CHECK(edited(" cl_", "\ncl_") == clean);
        CHECK(as_json("Package: clinfo\nVersion: 3.0-1\n\n" + text + "Name: Ann\n") == clean);
    }
}

TEST_CASE("output that is cut off anywhere says nothing false") {
    for (const std::string& text : {default_form, amd_form}) {
        const auto whole = parse_profiles("p", text);
        for (size_t length = text.find("Device Type") + 120; length < text.size(); ++length) {
            const auto devices = parse_profiles("p", text.substr(0, length));
            const DeviceProfile& full = whole.at(devices.size() - 1);
            INFO(text.substr(0, length));
            for (const auto& [name, value] : devices.back().properties) {
                if (name != "extensions" && name != "max_work_item_sizes")
                    CHECK(value == full.properties.at(name));
            }
            for (const char* list : {"extensions", "opencl_c_features"}) {
                for (const std::string& name : full.words(list))
                    CHECK(devices.back().has_extension(name) != false);
            }
        }
    }
}

TEST_CASE("a paste without its beginning is named after the file") {
    const auto devices =
        parse_profiles("mail.txt", default_form.substr(default_form.find("  Image support")));
    REQUIRE(devices.size() == 1);
    CHECK(devices[0].name == "mail");
    CHECK(devices[0].number("local_mem_size") == 32768U);
}
