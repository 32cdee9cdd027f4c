#include "formats/conversion.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/words.hpp"
#include "formats/columns.hpp"
#include "formats/elements.hpp"
#include "formats/field_match.hpp"
#include "formats/shapes.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// How the elements of some data become those of a target.
struct ConversionPlan {
    /// The shape of the data, and the axes of it that one element of the target takes.
    Shape shape;
    Shape element_axes;
    /// The stored bytes that make one element of the target.
    Type unit;
};

ConversionPlan plan_conversion(const ArrayLayout& stored, const Type& wanted) {
    const ArrayLayout from = with_lanes_as_axes(stored);
    const ArrayLayout to = with_lanes_as_axes({wanted, {}});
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
        const Type from = with_lanes_as_axes({unit, {}}).type;
        const bool alike = from->kind == TypeInfo::Kind::scalar && unit->size == wanted->size &&
                           padding_.empty() && same_type(*from, *with_lanes_as_axes({wanted, {}}).type);
        is_direct_ = options.scale == 1 && (alike || same_type(*unit, *wanted));
        if (!is_direct_) moves_ = match_fields(unit, wanted, stored_.name, stored_.span);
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
                fail_at(element_name(target_, element, move.to.path), failure);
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
class UnpaddedLanes final : public DataSource {
public:
    explicit UnpaddedLanes(const StoredData& stored)
        : source_(stored.source), size_(stored.layout.type->size), leaves_(leaves_of(stored.layout.type)) {}

    void produce(Range scalars, std::byte* out) const override {
        const uint64_t lanes = leaves_.size();
        const Range elements{scalars.begin / lanes, divide_up(scalars.end, lanes)};
        std::vector<std::byte> bytes(elements.size() * size_);
        source_->produce(elements, bytes.data());
        for (uint64_t i = scalars.begin; i < scalars.end; ++i) {
            const Member& leaf = leaves_[i % lanes];
            std::memcpy(out, &bytes[(i / lanes - elements.begin) * size_ + leaf.offset], leaf.type->size);
            out += leaf.type->size;
        }
    }

private:
    std::shared_ptr<const DataSource> source_;
    uint64_t size_;
    std::vector<Member> leaves_;
};

/// Says so if `wanted` is a vector with the name that NumPy gives to the scalars of `stored`.
std::optional<std::string> mistaken_vector(const TypeInfo& stored, const TypeInfo& wanted) {
    if (stored.kind != TypeInfo::Kind::scalar || wanted.name != numpy_name_of(stored.scalar) ||
        wanted.kind != TypeInfo::Kind::vector)
        return std::nullopt;
    return fmt::format("in OpenCL {0} is a vector of {1} {2}s; NumPy's {0} is '{3}'", wanted.name,
                       wanted.count, wanted.element->name, stored.name);
}

}  // namespace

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
        const ArrayLayout parts = with_lanes_as_axes(stored.layout);
        if (parts.type->kind == TypeInfo::Kind::record)
            fail_to_match(stored.layout.type, target.layout.type, stored.name, stored.span);
        stored.source = std::make_shared<UnpaddedLanes>(stored);
        stored.layout = parts;
    }
    return std::make_shared<ConvertedSource>(std::move(stored), target, options, plan.unit);
}

}  // namespace clpipe
