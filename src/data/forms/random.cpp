#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/words.hpp"
#include "data/forms/forms.hpp"
#include "data/forms/philox.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

/// A bound, a mean or a deviation for one scalar of the element.
struct RandomParameter {
    Value value;
    Span span;
};

struct IntegerRange {
    /// In two's complement.
    uint64_t lowest;
    uint64_t greatest_step;
};

struct RealRange {
    double low;
    double high;
    /// The values of the type that are nearest to the bounds and still between them.
    double least;
    double greatest;
};

struct Bell {
    double mean;
    double deviation;
};

struct RandomLeaf {
    Member member;
    RandomStream stream;
    std::variant<IntegerRange, RealRange, Bell> distribution;
};

[[noreturn]] void fail_as_empty_range(const RandomParameter& low, const RandomParameter& high,
                                      Scalar scalar) {
    fail(error("random-range", high.span,
               fmt::format("no {} is at least {} and below {}", name_of(scalar), to_string(low.value),
                           to_string(high.value)))
             .help("the upper bound is excluded, so it must be greater than the lower one"));
}

IntegerRange integer_range(const RandomParameter& low, const RandomParameter& high, Scalar scalar) {
    const Int lowest = to_integer(low.value, low.span);
    // The bound that takes in every ulong is too large for an integer, and is written 0x1p64.
    const auto* real = std::get_if<double>(&high.value.data);
    const Int limit = real != nullptr && *real == 0x1p64 ? max_int + 1 : to_integer(high.value, high.span);
    if (limit <= lowest) fail_as_empty_range(low, high, scalar);
    if (lowest < lowest_of(scalar) || limit - 1 > highest_of(scalar)) {
        fail(error("value-does-not-fit", lowest < lowest_of(scalar) ? low.span : high.span,
                   fmt::format("values from {} to {} do not fit in {}", to_string(lowest),
                               to_string(limit - 1), name_of(scalar)))
                 .help(fmt::format("use a wider type, or bounds within [{}, {}]",
                                   to_string(lowest_of(scalar)), to_string(highest_of(scalar) + 1))));
    }
    return {static_cast<uint64_t>(lowest), static_cast<uint64_t>(limit - 1 - lowest)};
}

double finite_parameter(const RandomParameter& parameter) {
    const double number = to_real(parameter.value, parameter.span);
    if (std::isfinite(number)) return number;
    fail(error("random-range", parameter.span, fmt::format("random data cannot be drawn around {}", number))
             .help("use a finite number"));
}

/// `parameter` rounded to `scalar`, and then moved to its neighbour above (1) or below (-1).
double neighbour_of(const RandomParameter& parameter, Scalar scalar, int direction) {
    uint64_t bits = 0;
    auto* const bytes = reinterpret_cast<std::byte*>(&bits);
    store(parameter.value, scalar, bytes, parameter.span);
    const uint64_t sign = uint64_t{1} << (8 * size_of(scalar) - 1);
    const auto magnitude = static_cast<int64_t>(bits & ~sign);
    const int64_t rank = ((bits & sign) != 0 ? -magnitude : magnitude) + direction;
    bits = rank < 0 ? sign | static_cast<uint64_t>(-rank) : static_cast<uint64_t>(rank);
    return to_real(load(scalar, bytes), {});
}

RealRange real_range(const RandomParameter& low, const RandomParameter& high, Scalar scalar) {
    RealRange range{finite_parameter(low), finite_parameter(high), neighbour_of(low, scalar, 0),
                    neighbour_of(high, scalar, -1)};
    if (range.least < range.low) range.least = neighbour_of(low, scalar, 1);
    if (range.least > range.greatest) fail_as_empty_range(low, high, scalar);
    return range;
}

Bell bell_of(const RandomParameter& mean, const RandomParameter& deviation) {
    const Bell bell{finite_parameter(mean), finite_parameter(deviation)};
    if (bell.deviation >= 0) return bell;
    fail(error("random-range", deviation.span,
               fmt::format("the standard deviation {} is negative", bell.deviation))
             .help("`normal` takes [mean, standard deviation]"));
}

CLPIPE_VECTORISED void spread_over(RealRange range, std::span<double> fractions) {
    // Halves keep the width of the widest range finite.
    const double low = range.low / 2;
    const double width = range.high / 2 - low;
    for (double& number : fractions) {
        const double spread = 2 * (low + number * width);
        const double raised = spread < range.least ? range.least : spread;
        number = raised > range.greatest ? range.greatest : raised;
    }
}

class RandomSource final : public DataSource {
public:
    RandomSource(std::vector<RandomLeaf> leaves, DataTarget target, Span span)
        : leaves_(std::move(leaves)), target_(std::move(target)), span_(std::move(span)) {}

    void produce(Range elements, std::byte* out) const override {
        const TypeInfo& type = *target_.layout.type;
        for_each_piece(elements, block_length, [&](Range block) {
            std::byte* const block_out = out + (block.begin - elements.begin) * type.size;
            if (type.kind != TypeInfo::Kind::scalar) std::memset(block_out, 0, block.size() * type.size);
            for (const RandomLeaf& leaf : leaves_) {
                const Column<std::byte> to{leaf.member.type->scalar, block_out + leaf.member.offset,
                                           type.size};
                std::visit([&](const auto& from) { this->draw(from, leaf, block, to); }, leaf.distribution);
            }
        });
    }

private:
    static void draw(const IntegerRange& range, const RandomLeaf& leaf, Range block, Column<std::byte> to) {
        std::array<uint64_t, block_length> storage;
        const std::span numbers(storage.data(), block.size());
        draw_integers(leaf.stream, block.begin, range.greatest_step, numbers);
        for (uint64_t& number : numbers) number += range.lowest;
        copy_strided(std::as_bytes(numbers).data(), sizeof(uint64_t), to.first, to.stride, size_of(to.scalar),
                     numbers.size());
    }

    static void draw(const RealRange& range, const RandomLeaf& leaf, Range block, Column<std::byte> to) {
        std::array<double, block_length> storage;
        const std::span numbers(storage.data(), block.size());
        draw_fractions(leaf.stream, block.begin, to.scalar == Scalar::f64, numbers);
        spread_over(range, numbers);
        store_column(numbers, to);
    }

    void draw(const Bell& bell, const RandomLeaf& leaf, Range block, Column<std::byte> to) const {
        std::array<double, block_length> storage;
        const std::span numbers(storage.data(), block.size());
        draw_normals(leaf.stream, block.begin, numbers);
        for (double& number : numbers) number = bell.mean + bell.deviation * number;
        if (!is_floating(to.scalar)) {
            for (double& number : numbers) number = std::nearbyint(number);
        }
        if (store_column(numbers, to)) return;
        for (size_t i = 0; i < numbers.size(); ++i) {
            try {
                store(Value::real(numbers[i]), to.scalar, to.first + i * to.stride, span_);
            } catch (const Failure& failure) {
                fail_at(failure, target_, block.begin + i, leaf.member.path);
            }
        }
    }

    std::vector<RandomLeaf> leaves_;
    DataTarget target_;
    Span span_;
};

/// A vector, a list or a mapping gives each scalar of an element a parameter of its own.
RandomParameter parameter_for(const RandomParameter& whole, const std::vector<Member>& leaves, size_t leaf) {
    const Composite* parts = whole.value.parts();
    if (parts == nullptr) return whole;
    if (parts->items.size() == leaves.size()) {
        const Value* named = parts->names.empty() ? nullptr : parts->field(leaves[leaf].name());
        return {named != nullptr ? *named : parts->items[leaf], whole.span};
    }
    fail(error("wrong-count", whole.span,
               fmt::format("this has {}, but an element has {}", counted(parts->items.size(), "value"),
                           leaves.size()))
             .help("give one number for all lanes or fields, or one for each"));
}

}  // namespace

std::shared_ptr<const DataSource> open_form(const RandomData& data, const DataRequest& request) {
    const RandomParameter firsts{evaluate(data.first, request.frame), data.first->span};
    const RandomParameter seconds{evaluate(data.second, request.frame), data.second->span};
    const Value seed = data.seed ? evaluate(data.seed, request.frame) : Value::integer(0);
    if (!firsts.value.known() || !seconds.value.known() || !seed.known()) return nullptr;
    const auto key = static_cast<uint64_t>(to_integer(seed, data.seed ? data.seed->span : Span()));
    const std::vector<Member> members = leaves_of(request.target.layout.type);
    std::vector<RandomLeaf> leaves;
    for (size_t i = 0; i < members.size(); ++i) {
        const RandomParameter first = parameter_for(firsts, members, i);
        const RandomParameter second = parameter_for(seconds, members, i);
        const Scalar scalar = members[i].type->scalar;
        RandomLeaf leaf{members[i], {key, static_cast<uint32_t>(request.first_stream + i)}, {}};
        if (data.distribution == RandomData::Distribution::normal) {
            leaf.distribution = bell_of(first, second);
        } else if (is_floating(scalar)) {
            leaf.distribution = real_range(first, second, scalar);
        } else {
            leaf.distribution = integer_range(first, second, scalar);
        }
        leaves.push_back(std::move(leaf));
    }
    return std::make_shared<RandomSource>(std::move(leaves), request.target, request.span);
}

}  // namespace clpipe
