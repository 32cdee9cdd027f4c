#include "data/source.hpp"

#include "data/forms/forms.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"

namespace clpipe {
namespace {

/// Doubles hold every value of these types, so they can be computed as doubles and then rounded.
bool can_round_to(const TypeInfo& type) {
    return type.is_numeric() && !is_floating(type.scalar) && size_of(type.scalar) < sizeof(double);
}

std::shared_ptr<const DataSource> open_whole(const DataSpec& spec, const DataTarget& target, Frame& frame,
                                             bool checks_only) {
    const bool is_computed =
        std::holds_alternative<ValueData>(spec.form) || std::holds_alternative<FormulaData>(spec.form);
    if (!target.rounds || !is_computed || !can_round_to(*target.layout.type)) {
        return open_spec(spec, {target, frame, spec.span, checks_only});
    }
    TypeInfo doubles = *numeric_type(Scalar::f64, target.layout.type->count);
    // Messages still speak of the declared type.
    doubles.name = target.layout.type->name;
    DataTarget exact = target;
    exact.layout.type = std::make_shared<TypeInfo>(std::move(doubles));
    const auto source = open_spec(spec, {exact, frame, spec.span, checks_only});
    return converted({exact.layout, source, "the data", spec.span}, target, {.rounds = true});
}

}  // namespace

std::shared_ptr<const DataSource> open_spec(const DataSpec& spec, const DataRequest& request) {
    return std::visit([&](const auto& form) { return open_form(form, request); }, spec.form);
}

std::shared_ptr<const DataSource> open_data(const DataSpec& spec, const DataTarget& target, Frame& frame) {
    return open_whole(spec, target, frame, false);
}

void check_data(const DataSpec& spec, const DataTarget& target, Frame& frame) {
    open_whole(spec, target, frame, true);
}

Path input_path(const Text& text, const Path& folder) {
    return text.from_command_line ? Path(text.text) : folder / text.text;
}

}  // namespace clpipe
