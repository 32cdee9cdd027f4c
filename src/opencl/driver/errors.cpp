#include "opencl/driver/errors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/catalog.hpp"

namespace clpipe {
namespace {

std::string first_paragraph(std::string_view text) {
    std::string paragraph(text.substr(0, text.find("\n\n")));
    std::replace(paragraph.begin(), paragraph.end(), '\n', ' ');
    return paragraph;
}

}  // namespace

Diagnostic driver_error(const std::string& what, cl_int status, const Span& span) {
    const CatalogEntry* entry = find_in_catalog(std::to_string(status));
    const std::string name = entry != nullptr ? std::string(entry->heading)
                                              : fmt::format("an error of this driver's own ({})", status);
    Diagnostic problem =
        error("driver-error", span, fmt::format("{} with {}", what, name)).exits(ExitStatus::broken);
    if (entry == nullptr) {
        return problem.note("such errors mostly follow a kernel that accessed memory out of bounds")
            .help("look for that with --guard or --sanitize");
    }
    return problem.note(first_paragraph(entry->text))
        .help(fmt::format("`clpipe explain {}` lists what causes this error", status));
}

Diagnostic driver_error(const std::string& subject, const cl::Error& cause, const Span& span) {
    return driver_error(fmt::format("{}: {} failed", subject, cause.what()), cause.err(), span);
}

}  // namespace clpipe
