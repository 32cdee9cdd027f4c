#include <fmt/core.h>

#include "data/forms/forms.hpp"
#include "formats/data_file.hpp"

namespace clpipe {
namespace {

uint64_t file_offset(const Value& value, const Span& span) {
    const Int offset = to_integer(value, span);
    if (offset < 0) {
        fail(error("value-does-not-fit", span, fmt::format("the offset {} is negative", to_string(offset)))
                 .help("an offset counts elements from the start of the file"));
    }
    return static_cast<uint64_t>(offset);
}

}  // namespace

std::shared_ptr<const DataSource> open_form(const FileData& data, const DataRequest& request) {
    const Value path = render(data.path, request.frame);
    const Value offset = data.offset ? evaluate(data.offset, request.frame) : Value();
    const Value scale = data.scale ? evaluate(data.scale, request.frame) : Value::integer(1);
    if (!path.known() || !scale.known()) return nullptr;
    const DataFile file{input_path(std::get<Text>(path.data), request.target.folder), data.format,
                        data.path.span, data.scale ? to_real(scale, data.scale->span) : 1};
    if (!data.offset) return open_file(file, request.target);
    // A file that is too short for offset 0 is too short for any.
    return open_file(file, request.target, offset.known() ? file_offset(offset, data.offset->span) : 0);
}

}  // namespace clpipe
