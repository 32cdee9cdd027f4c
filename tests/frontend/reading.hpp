#pragma once

#include <string>

#include "frontend/reflect.hpp"
#include "support/catch.hpp"

namespace clpipe::test {

inline DeviceProfile device_with(const std::string& extensions, uint64_t address_bits = 64) {
    DeviceProfile device{"test-device"};
    device.properties = {{"extensions", extensions},
                         {"opencl_c_features", std::string()},
                         {"version", std::string("OpenCL 3.0 test")},
                         {"image_support", true},
                         {"address_bits", address_bits}};
    return device;
}

inline ProgramRecipe recipe_of(const std::string& code, const std::string& options = "") {
    ProgramRecipe recipe;
    recipe.span = span_over(code, "k.cl");
    recipe.code = InlineCode{code, recipe.span, true};
    recipe.options = {options, span_over(options)};
    return recipe;
}

inline ProgramInfo read_code(const std::string& code,
                             const DeviceProfile& device = device_with("cl_khr_fp64"),
                             const std::string& options = "") {
    return *reflect(assemble_source(recipe_of(code, options)), device);
}

inline std::string errors_in(const ProgramInfo& program) {
    Diagnostics diagnostics;
    for (const Diagnostic& error : program.errors) diagnostics.add(error);
    return summary(diagnostics);
}

/// The last kernel of `code`, which must compile.
inline KernelInfo kernel_in(const std::string& code, const std::string& options = "") {
    const ProgramInfo program = read_code(code, device_with("cl_khr_fp64"), options);
    INFO(code);
    REQUIRE(errors_in(program).empty());
    REQUIRE(!program.kernels.empty());
    return program.kernels.back();
}

inline std::string text_at(const Span& span) {
    return span ? span.file->text().substr(span.offset, span.length) : "";
}

}  // namespace clpipe::test
