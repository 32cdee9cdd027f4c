#include "data/source.hpp"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "data/forms/forms.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/data_file.hpp"

namespace clpipe {
namespace {

/// Integers of up to 32 bits fit in a double, so their data can be computed in doubles and then rounded.
bool can_round_to(const TypeInfo& type) {
    return type.is_numeric() && !is_floating(type.scalar) && size_of(type.scalar) < sizeof(double);
}

/// Fails as `produce` would, with none of the elements kept.
void check_elements(const DataSource& source, const ArrayLayout& layout) {
    const uint64_t length = piece_length(layout.type->size);
    for_each_task(layout, [&](uint64_t /*task*/, Range elements) {
        std::vector<std::byte> unused(std::min(length, elements.size()) * layout.type->size);
        for_each_piece(elements, length, [&](Range piece) { source.produce(piece, unused.data()); });
    });
}

struct FieldSource {
    Member member;
    std::shared_ptr<const DataSource> source;
};

class FieldsSource final : public DataSource {
public:
    FieldsSource(std::vector<FieldSource> fields, uint64_t size) : fields_(std::move(fields)), size_(size) {}

    void prepare() const override {
        for (const FieldSource& field : fields_) field.source->prepare();
    }

    void produce(Range elements, std::byte* out) const override {
        const uint64_t length = std::min(piece_length(size_), elements.size());
        std::vector<std::byte> column(length * size_);
        for_each_piece(elements, length, [&](Range piece) {
            std::byte* const piece_out = out + (piece.begin - elements.begin) * size_;
            std::memset(piece_out, 0, piece.size() * size_);
            for (const FieldSource& field : fields_) {
                const uint64_t size = field.member.type->size;
                field.source->produce(piece, column.data());
                copy_strided(column.data(), size, piece_out + field.member.offset, size_, size, piece.size());
            }
        });
    }

private:
    std::vector<FieldSource> fields_;
    uint64_t size_;
};

/// A part of an element, and the position of its first scalar, which numbers its random stream.
struct NumberedMember {
    Member member;
    uint64_t first_scalar = 0;
};

std::map<std::string, NumberedMember> numbered_fields(const TypeInfo& type) {
    std::map<std::string, NumberedMember> fields;
    uint64_t scalars = 0;
    for (const Field& field : type.fields) {
        fields.try_emplace(field.name, NumberedMember{{field.type, field.offset, "." + field.name}, scalars});
        scalars += type.is_union ? 0 : leaf_count(*field.type);
    }
    return fields;
}

NumberedMember lane_named(const Name& name, const Type& type) {
    if (const auto lane = member_of({type, 0, ""}, name.text))
        return {*lane, lane->offset / lane->type->size};
    Diagnostic problem =
        error("unknown-field", name.span, fmt::format("{} has no field '{}'", type->name, name.text));
    if (member_names(*type).empty()) fail(problem.help("`fields` is for structs and vectors"));
    fail(problem.suggest(name.text, member_names(*type)));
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

uint64_t place_in_file(const Value& value, const Span& span) {
    const Int place = to_integer(value, span);
    if (place < 0) {
        fail(error("value-does-not-fit", span, fmt::format("the offset {} is negative", to_string(place)))
                 .help("`offset` and `skip` count from the start of the file"));
    }
    return static_cast<uint64_t>(place);
}

Path input_path(const Text& text, const Path& folder) {
    return text.from_command_line ? Path(text.text) : folder / text.text;
}

std::shared_ptr<const DataSource> open_form(const FileData& data, const DataRequest& request) {
    const Value path = render(data.path, request.frame);
    bool is_placed = true;
    const auto place = [&](const Expr& expr) -> std::optional<uint64_t> {
        if (!expr) return std::nullopt;
        const Value value = evaluate(expr, request.frame);
        is_placed = is_placed && value.known();
        // A file that is too short from its start on is too short from anywhere.
        return value.known() ? place_in_file(value, expr->span) : 0;
    };
    const std::optional<uint64_t> offset = place(data.offset);
    const std::optional<uint64_t> skip = place(data.skip);
    const Value scale = data.scale ? evaluate(data.scale, request.frame) : Value::integer(1);
    if (!path.known() || !scale.known()) return nullptr;
    const DataFile file{input_path(std::get<Text>(path.data), request.target.folder), data.format,
                        data.path.span, data.scale ? to_real(scale, data.scale->span) : 1, skip};
    auto source = open_file(file, request.target, offset);
    // Only its target tells what type a number must fit.
    if (request.checks_only && is_placed && data.format == FileFormat::numbers)
        check_elements(*source, request.target.layout);
    return source;
}

std::shared_ptr<const DataSource> open_form(const FieldsData& data, const DataRequest& request) {
    const DataTarget& target = request.target;
    const auto known = numbered_fields(*target.layout.type);
    std::vector<FieldSource> fields;
    for (const FieldData& field : data.fields) {
        const auto found = known.find(field.name.text);
        const auto [member, first_scalar] =
            found != known.end() ? found->second : lane_named(field.name, target.layout.type);
        DataTarget part = target;
        part.layout.type = member.type;
        part.name += member.path;
        part.image.reset();
        const uint64_t stream = request.first_stream + first_scalar;
        fields.push_back({member, open_spec(field.data, {part, request.frame, field.data.span,
                                                         request.checks_only, stream})});
    }
    return std::make_shared<FieldsSource>(std::move(fields), target.layout.type->size);
}

}  // namespace clpipe
