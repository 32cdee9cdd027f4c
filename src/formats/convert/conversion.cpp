#include "formats/convert/conversion.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// A scalar of one type and the scalar of another type that it becomes.
struct Move {
    Member from;
    Member to;
};

[[noreturn]] void fail_to_match(const Type& from, const Type& to, const std::string& source,
                                const Span& span) {
    Diagnostic problem =
        error("data-type", span,
              fmt::format("{} is of type {}, which does not convert to {}", source, from->name, to->name));
    if (from->kind == TypeInfo::Kind::record) {
        fail(problem.help("use a struct with some of its fields: " + listing(member_names(*from))));
    }
    fail(problem.help(fmt::format("{} takes {}", to->name, counted(leaf_count(*to), "number"))));
}

/// Finds a move for each scalar of the wanted type. Fields match by name, and plain numbers by position.
class FieldMatcher {
public:
    FieldMatcher(const std::string& source, const Span& span) : source_(source), span_(span) {}

    std::vector<Move> moves;

    void match(const Member& from, const Member& to) {
        const TypeInfo& found = *from.type;
        const TypeInfo& wanted = *to.type;
        if (found.kind == TypeInfo::Kind::record && !member_names(wanted).empty()) {
            match_by_name(from, to);
        } else if (unpacked({from.type, {}}).type->kind == TypeInfo::Kind::scalar &&
                   leaf_count(found) == leaf_count(wanted)) {
            match_by_position(from, to);
        } else if (found.element && wanted.element && found.count == wanted.count) {
            const std::vector<Member> items = parts_of(from);
            auto item = items.begin();
            for (const Member& part : parts_of(to)) match(*item++, part);
        } else {
            const std::string part = from.path.empty() ? "" : fmt::format("'{}' in ", from.name());
            fail_to_match(from.type, to.type, part + source_, span_);
        }
    }

private:
    void match_by_name(const Member& from, const Member& to) {
        std::unordered_map<std::string, Member> fields;
        for (const Field& field : from.type->fields) {
            fields.try_emplace(field.name,
                               Member{field.type, from.offset + field.offset, from.path + "." + field.name});
        }
        const std::vector<Member> wanted = parts_of(to);
        for (size_t i = 0; i < wanted.size(); ++i) {
            auto found = fields.find(wanted[i].path.substr(to.path.size() + 1));
            // PyOpenCL's vectors are structs with numbered lanes.
            if (found == fields.end() && to.type->element) found = fields.find(fmt::format("s{:x}", i));
            if (found == fields.end()) fail_as_missing(from, wanted[i]);
            match(found->second, wanted[i]);
        }
    }

    void match_by_position(const Member& from, const Member& to) {
        const std::vector<Member> found = leaves_of(from.type);
        const std::vector<Member> wanted = leaves_of(to.type);
        for (size_t i = 0; i < wanted.size(); ++i) {
            moves.push_back({{found[i].type, from.offset + found[i].offset, ""},
                             {wanted[i].type, to.offset + wanted[i].offset, to.path + wanted[i].path}});
        }
    }

    [[noreturn]] void fail_as_missing(const Member& from, const Member& wanted) const {
        fail(error("missing-field", span_, fmt::format("{} has no field '{}'", source_, wanted.name()))
                 .note("it has " + listing(member_names(*from.type)))
                 .help("fields are matched by name; rename one of the two"));
    }

    const std::string& source_;
    const Span& span_;
};

Shape squeezed(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

/// `ends_inside` says that the last axis of `wanted` counts the lanes of a vector or the channels of a pixel.
/// The other axes may then be flat, so that [6, 4] agrees with [2, 3, 4].
bool shapes_agree(const Shape& found, const Shape& wanted, bool ends_inside) {
    if (element_count(found) != element_count(wanted)) return false;
    const Shape a = squeezed(found);
    const Shape b = squeezed(wanted);
    if (a.size() <= 1 || b.size() <= 1 || a == b) return true;
    return ends_inside && a.back() == b.back() && (a.size() == 2 || b.size() == 2);
}

Shape joined(Shape shape, const Shape& more) {
    shape.insert(shape.end(), more.begin(), more.end());
    return shape;
}

void check_window(const Shape& found, const Shape& element_axes, const DataTarget& target, uint64_t offset,
                  const std::string& holds, const Span& span) {
    const Shape wanted = joined(target.layout.shape, element_axes);
    const uint64_t available = element_count(found) / element_count(element_axes);
    const bool rows_agree = found.size() <= 1 || wanted.size() <= 1 || found.back() == 1 ||
                            wanted.back() == 1 || found.back() == wanted.back() ||
                            found.back() == element_count(wanted);
    if (!rows_agree) {
        fail(error("wrong-shape", span,
                   fmt::format("{}, but '{}' is {}", holds, target.name, to_string(target.layout)))
                 .help("with an offset, only the first axis may differ"));
    }
    if (saturating_add(offset, target.layout.count()) <= available) return;
    fail(error("wrong-shape", span,
               fmt::format("{}, but '{}' is {} and starts at element {}", holds, target.name,
                           to_string(target.layout), offset))
             .help(fmt::format("the data ends after {}, so fill a slice that ends there",
                               counted(available, "element"))));
}

/// How the elements of some data become those of a target.
struct ConversionPlan {
    /// The shape of the data, and the axes of it that one element of the target takes.
    Shape shape;
    Shape element_axes;
    /// The stored bytes that make one element of the target.
    Type unit;
};

ConversionPlan plan_conversion(const ArrayLayout& stored, const Type& wanted) {
    const ArrayLayout from = unpacked(stored);
    const ArrayLayout to = unpacked({wanted, {}});
    if (stored.type->kind != TypeInfo::Kind::scalar && leaf_count(*stored.type) == leaf_count(*wanted)) {
        return {stored.shape, {}, stored.type};
    }
    Shape axes = to.shape;
    if (from.type->kind == TypeInfo::Kind::record) {
        if (to.type->kind != TypeInfo::Kind::record) axes.clear();
    } else if (to.type->kind == TypeInfo::Kind::record) {
        axes.push_back(leaf_count(*to.type));
    }
    return {from.shape, axes, axes.empty() ? from.type : array_type(from.type, element_count(axes))};
}

class ConvertedSource final : public DataSource {
public:
    /// A `unit` is one or several of the stored elements, and becomes one of the target's.
    ConvertedSource(StoredData stored, DataTarget target, const ConversionOptions& options, const Type& unit)
        : stored_(std::move(stored)),
          target_(std::move(target)),
          options_(options),
          unit_size_(unit->size),
          padding_(*target_.layout.type) {
        // Plain numbers with no padding are alike whether or not they are grouped into vectors.
        const Type& wanted = target_.layout.type;
        const Type from = unpacked({unit, {}}).type;
        const bool alike = from->kind == TypeInfo::Kind::scalar && unit->size == wanted->size &&
                           padding_.empty() && same_type(*from, *unpacked({wanted, {}}).type);
        is_direct_ = options.scale == 1 && (alike || same_type(*unit, *wanted));
        if (is_direct_) return;
        FieldMatcher matcher(stored_.name, stored_.span);
        matcher.match({unit, 0, ""}, {wanted, 0, ""});
        moves_ = std::move(matcher.moves);
    }

    void prepare() const override { stored_.source->prepare(); }

    void produce(Range elements, std::byte* out) const override {
        const uint64_t size = target_.layout.type->size;
        if (is_direct_) {
            read(elements, out);
            return padding_.clear(out, elements.size());
        }
        const uint64_t length = std::min(piece_length(unit_size_), elements.size());
        std::vector<std::byte> units(length * unit_size_);
        for_each_piece(elements, length, [&](Range piece) {
            std::byte* const piece_out = out + (piece.begin - elements.begin) * size;
            std::memset(piece_out, 0, piece.size() * size);
            read(piece, units.data());
            convert(piece, units.data(), piece_out);
        });
    }

private:
    void read(Range elements, std::byte* out) const {
        const uint64_t each = unit_size_ / stored_.layout.type->size;
        const uint64_t offset = options_.offset.value_or(0);
        stored_.source->produce({(offset + elements.begin) * each, (offset + elements.end) * each}, out);
    }

    void convert(Range piece, const std::byte* units, std::byte* out) const {
        const uint64_t size = target_.layout.type->size;
        for_each_piece({0, piece.size()}, block_length, [&](Range block) {
            const std::byte* const block_units = units + block.begin * unit_size_;
            std::byte* const block_out = out + block.begin * size;
            const bool fits = std::all_of(moves_.begin(), moves_.end(), [&](const Move& move) {
                return convert_column({move.from.type->scalar, block_units + move.from.offset, unit_size_},
                                      {move.to.type->scalar, block_out + move.to.offset, size}, block.size());
            });
            for (uint64_t i = block.begin; !fits && i < block.end; ++i) {
                convert_element(piece.begin + i, units + i * unit_size_, out + i * size);
            }
        });
    }

    bool convert_column(Column<const std::byte> from, Column<std::byte> to, size_t count) const {
        if (options_.scale == 1 && from.scalar == to.scalar) {
            copy_strided(from.first, from.stride, to.first, to.stride, size_of(to.scalar), count);
            return true;
        }
        if (options_.scale == 1 && !is_floating(from.scalar)) {
            std::array<int64_t, block_length> block;
            const std::span numbers(block.data(), count);
            return load_column(from, numbers) && store_column(numbers, to);
        }
        std::array<double, block_length> block;
        const std::span numbers(block.data(), count);
        load_column(from, numbers);
        for (double& number : numbers) number *= options_.scale;
        if (options_.rounds && !is_floating(to.scalar)) {
            for (double& number : numbers) number = std::nearbyint(number);
        }
        return store_column(numbers, to);
    }

    void convert_element(uint64_t element, const std::byte* unit, std::byte* out) const {
        for (const Move& move : moves_) {
            Value value = load(move.from.type->scalar, unit + move.from.offset);
            if (options_.scale != 1) value = Value::real(to_real(value, {}) * options_.scale);
            auto* const real = std::get_if<double>(&value.data);
            if (real != nullptr && options_.rounds && !is_floating(move.to.type->scalar)) {
                *real = std::nearbyint(*real);
            }
            try {
                store(value, move.to.type->scalar, out + move.to.offset, stored_.span);
            } catch (const Failure& failure) {
                fail_at(failure, target_, element, move.to.path);
            }
        }
    }

    StoredData stored_;
    DataTarget target_;
    ConversionOptions options_;
    uint64_t unit_size_;
    Padding padding_;
    bool is_direct_ = false;
    std::vector<Move> moves_;
};

/// float3 has a fourth lane of padding, so its numbers cannot be regrouped where they lie.
std::shared_ptr<const DataSource> unpadded(const StoredData& stored) {
    return source_of([stored, leaves = leaves_of(stored.layout.type)](Range scalars, std::byte* out) {
        const uint64_t size = stored.layout.type->size;
        const uint64_t each = leaves.size();
        const Range elements{scalars.begin / each, divide_up(scalars.end, each)};
        std::vector<std::byte> bytes(elements.size() * size);
        stored.source->produce(elements, bytes.data());
        for (uint64_t i = scalars.begin; i < scalars.end; ++i) {
            const Member& leaf = leaves[i % each];
            std::memcpy(out, &bytes[(i / each - elements.begin) * size + leaf.offset], leaf.type->size);
            out += leaf.type->size;
        }
    });
}

/// Says so if `wanted` is a vector with the name that NumPy gives to the scalars of `stored`.
std::optional<std::string> mistaken_vector(const TypeInfo& stored, const TypeInfo& wanted) {
    if (stored.kind != TypeInfo::Kind::scalar || wanted.name != numpy_name_of(stored.scalar) ||
        wanted.kind != TypeInfo::Kind::vector)
        return std::nullopt;
    return fmt::format("in OpenCL {0} is a vector of {1} {2}s; NumPy's {0} is '{3}'", wanted.name,
                       wanted.count, wanted.element->name, stored.name);
}

}  // namespace

void check_shape(const Shape& found, const Shape& element_axes, const DataTarget& target,
                 std::optional<uint64_t> offset, const std::string& holds, const Span& span) {
    if (offset) return check_window(found, element_axes, target, *offset, holds, span);
    const Shape wanted = joined(target.layout.shape, element_axes);
    const bool has_channels = target.image && target.image->values_per_pixel() > 1;
    if (shapes_agree(found, wanted, has_channels || !element_axes.empty())) return;
    Diagnostic problem = error(
        "wrong-shape", span, fmt::format("{}, but '{}' is {}", holds, target.name, to_string(target.layout)));
    if (element_count(found) != element_count(wanted)) {
        problem.note(fmt::format("that is {} where {} are needed", counted(element_count(found), "value"),
                                 element_count(wanted)));
    }
    if (Shape(found.rbegin(), found.rend()) == wanted) {
        fail(problem.help(target.image ? "as data an image is [height, width], but its `size` is x first"
                                       : "the axes are in the opposite order; transpose one of the two"));
    }
    fail(problem.help(fmt::format("give it data of shape {}, or change its shape", to_string(wanted))));
}

void warn_of_vector_for_scalar(const StoredData& stored, const DataTarget& target) {
    const auto advice = mistaken_vector(*stored.layout.type, *target.layout.type);
    if (!advice || !target.warn) return;
    target.warn(warning("vector-for-scalar", stored.span,
                        fmt::format("{} holds {}, but '{}' is {}", stored.name, to_string(stored.layout),
                                    target.name, to_string(target.layout)))
                    .help(*advice));
}

ArrayLayout layout_as(const StoredData& stored, const Type& type) {
    const ConversionPlan plan = plan_conversion(stored.layout, type);
    const uint64_t each = element_count(plan.element_axes);
    Shape shape = plan.shape;
    uint64_t taken = 1;
    for (; taken < each && shape.size() > 1; shape.pop_back())
        taken = saturating_multiply(taken, shape.back());
    if (taken == each) return {type, shape.empty() ? Shape{1} : shape};
    if (plan.shape.size() == 1 && plan.shape[0] % each == 0) return {type, {plan.shape[0] / each}};
    fail(error("wrong-shape", stored.span,
               fmt::format("{} holds {}, which is not an array of {}", stored.name, to_string(stored.layout),
                           type->name))
             .help(mistaken_vector(*stored.layout.type, *type)
                       .value_or(fmt::format("each {} takes a last axis of {}", type->name,
                                             counted(each, "value")))));
}

std::shared_ptr<const DataSource> converted(StoredData stored, const DataTarget& target,
                                            const ConversionOptions& options) {
    const ConversionPlan plan = plan_conversion(stored.layout, target.layout.type);
    check_shape(plan.shape, plan.element_axes, target, options.offset,
                fmt::format("{} holds {}", stored.name, to_string(stored.layout)), stored.span);
    if (stored.layout.type->element && plan.unit != stored.layout.type) {
        const ArrayLayout parts = unpacked(stored.layout);
        if (parts.type->kind == TypeInfo::Kind::record)
            fail_to_match(stored.layout.type, target.layout.type, stored.name, stored.span);
        stored.source = unpadded(stored);
        stored.layout = parts;
    }
    return std::make_shared<ConvertedSource>(std::move(stored), target, options, plan.unit);
}

}  // namespace clpipe
