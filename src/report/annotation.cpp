#include "report/annotation.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/console.hpp"

namespace clpipe {
namespace {

std::string annotation_data(std::string_view text) {
    return replace_all(replace_all(printable(text), '%', "%25"), '\n', "%0A");
}

std::string annotation_property(std::string_view text) {
    return replace_all(replace_all(annotation_data(text), ':', "%3A"), ',', "%2C");
}

std::string annotation_place(const Span& span, const Path& workspace) {
    std::error_code problem;
    const Path file = std::filesystem::proximate(span.file->name(), workspace, problem);
    return fmt::format("file={},line={},col={},",
                       annotation_property(problem ? span.file->name() : file.string()), span.line(),
                       span.column());
}

}  // namespace

std::string github_annotation(const Diagnostic& diagnostic, const Path& workspace) {
    std::string message = diagnostic.message;
    for (const Remark& remark : diagnostic.remarks) {
        message += (remark.kind == Remark::Kind::help ? "\nhelp: " : "\nnote: ") + located_text(remark);
    }
    return fmt::format("::{} {}title={}::{}\n", diagnostic.severity == Severity::error ? "error" : "warning",
                       diagnostic.span ? annotation_place(diagnostic.span, workspace) : "",
                       annotation_property(diagnostic.code.name()), annotation_data(message));
}

}  // namespace clpipe
