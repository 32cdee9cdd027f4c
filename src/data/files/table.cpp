#include "data/files/formats.hpp"

namespace clpipe {
namespace {

[[noreturn]] void fail_as_table(const Span& span) {
    fail(error("file-format", span, "text tables are not implemented yet"));
}

}  // namespace

ArrayLayout table_layout(const InputPtr& input, const Type& /*type*/) {
    fail_as_table(input->span());
}
std::shared_ptr<const DataSource> open_table(const FileRequest& request) {
    fail_as_table(request.input->span());
}
void check_table(const SaveRequest& request, const ArrayLayout& /*layout*/) {
    fail_as_table(request.file.span);
}
std::unique_ptr<ArrayWriter> create_table(const SaveRequest& request) {
    fail_as_table(request.file.span);
}

}  // namespace clpipe
