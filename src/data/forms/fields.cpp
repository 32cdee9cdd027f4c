#include <fmt/core.h>

#include <cstring>
#include <map>

#include "data/forms/forms.hpp"
#include "formats/convert/elements.hpp"

namespace clpipe {
namespace {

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
