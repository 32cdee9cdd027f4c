#include "frontend/source/compile_error.hpp"

#include <algorithm>
#include <array>

#include "frontend/source/directives.hpp"
#include "frontend/source/inliner.hpp"

namespace clpipe::reflection {
namespace {

bool names_opencl_2(std::string_view word) {
    static constexpr std::array prefixes{
        "work_group_",   "atomic_fetch_",     "atomic_load",         "atomic_store",
        "atomic_int",    "atomic_uint",       "atomic_exchange",     "atomic_compare_",
        "memory_order_", "get_global_linear", "get_local_linear_id", "get_enqueued_local_size"};
    return word == "ctz" || std::any_of(prefixes.begin(), prefixes.end(),
                                        [&](const char* prefix) { return word.starts_with(prefix); });
}

bool looks_like_macro(std::string_view word) {
    return !word.empty() &&
           word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
}

}  // namespace

Diagnostic compile_error(const ProgramSource& source, const Span& span, const std::string& message) {
    const auto says = [&](std::string_view part) { return message.find(part) != std::string::npos; };
    const Span& place = span ? span : source.span;
    if (says(missing_include_message) || says("' file not found")) {
        return error("missing-include", place, message)
            .help("add its folder to `include` in this entry of `kernels`");
    }
    Diagnostic result = error("compile-error", place, message);
    const std::string name(leading_word(std::string_view(message).substr(message.find('\'') + 1)));
    const bool unknown_name =
        says("undeclared identifier") || says("unknown type name") || says("implicit decl");
    if (source.language_version < 200 && ((unknown_name && names_opencl_2(name)) || says("version 2.0"))) {
        result.help(
            "this needs a newer OpenCL C: add `std: CL2.0` or `std: CL3.0` to this entry of `kernels`");
    } else if (unknown_name && looks_like_macro(name)) {
        result.help("if it is a macro, add `defines: {" + name + ": ...}` to this entry of `kernels`");
    }
    return result;
}

}  // namespace clpipe::reflection
