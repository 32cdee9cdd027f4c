#include "report/ci_log.hpp"

#include <fmt/format.h>

#include <cctype>
#include "base/text.hpp"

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
        message += (remark.kind == Remark::Kind::help ? "\nhelp: " : "\nnote: ") + remark.message;
        if (remark.span) message += " (" + remark.span.where() + ")";
    }
    return fmt::format("::{} {}title={}::{}\n", diagnostic.severity == Severity::error ? "error" : "warning",
                       diagnostic.span ? annotation_place(diagnostic.span, workspace) : "",
                       annotation_property(diagnostic.code.name()), annotation_data(message));
}

std::string CommandGuard::pass(std::string_view text) {
    std::string safe;
    for (const unsigned char c : text) {
        const bool completes_command = (c == ':' && line_ == Line::colon) || (c == '[' && hashes_ >= 2);
        safe += completes_command ? fmt::format("\\u{:04x}", c) : std::string(1, c);
        hashes_ = c == '#' ? hashes_ + 1 : std::isalpha(c) != 0 && hashes_ >= 2 ? hashes_ : 0;
        // GitHub skips every blank that Unicode has.
        const bool may_be_blank = c <= ' ' || c >= 0x80;
        if (c == '\n' || c == '\r' || (line_ == Line::blank && may_be_blank)) {
            line_ = Line::blank;
        } else {
            line_ = line_ == Line::blank && c == ':' ? Line::colon : Line::other;
        }
    }
    return safe;
}

}  // namespace clpipe
