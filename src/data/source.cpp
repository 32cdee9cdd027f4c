#include "data/source.hpp"

#include <fmt/core.h>

#include "data/forms/forms.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/data_file.hpp"

namespace clpipe {
namespace {

/// Doubles hold every value of these types, so they can be computed as doubles and then rounded.
bool can_round_to(const TypeInfo& type) {
    return type.is_numeric() && !is_floating(type.scalar) && size_of(type.scalar) < sizeof(double);
}

uint64_t file_offset(const Value& value, const Span& span) {
    const Int offset = to_integer(value, span);
    if (offset < 0) {
        fail(error("value-does-not-fit", span, fmt::format("the offset {} is negative", to_string(offset)))
                 .help("an offset counts elements from the start of the file"));
    }
    return static_cast<uint64_t>(offset);
}

}  // namespace

std::shared_ptr<const DataSource> open_spec(const DataSpec& spec, const DataRequest& request) {
    const auto open_as = [&](const DataTarget& target) {
        const DataRequest retargeted{target, request.frame, request.span, request.checks_only,
                                     request.first_stream};
        return std::visit([&](const auto& form) { return open_form(form, retargeted); }, spec.form);
    };
    const DataTarget& target = request.target;
    const bool is_computed = std::holds_alternative<ValueData>(spec.form) ||
                             std::holds_alternative<FormulaData>(spec.form) ||
                             std::holds_alternative<RepeatData>(spec.form);
    if (!target.rounds || !is_computed || !can_round_to(*target.layout.type)) return open_as(target);
    TypeInfo doubles = *numeric_type(Scalar::f64, target.layout.type->count);
    // Messages still speak of the declared type.
    doubles.name = target.layout.type->name;
    DataTarget exact = target;
    exact.layout.type = std::make_shared<TypeInfo>(std::move(doubles));
    return converted({exact.layout, open_as(exact), "the data", spec.span}, target, {.rounds = true});
}

std::shared_ptr<const DataSource> open_data(const DataSpec& spec, const DataTarget& target, Frame& frame) {
    return open_spec(spec, {target, frame, spec.span, false});
}

void check_data(const DataSpec& spec, const DataTarget& target, Frame& frame) {
    open_spec(spec, {target, frame, spec.span, true});
}

Path input_path(const Text& text, const Path& folder) {
    return text.from_command_line ? Path(text.text) : folder / text.text;
}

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
