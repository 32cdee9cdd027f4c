#include "data/compare.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <tuple>

#include "formats/convert/elements.hpp"
#include "formats/picture/picture.hpp"
#include "types/convert.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();
/// No tolerance reaches from a NaN or an infinity to anything else.
constexpr double widest_gap = std::numeric_limits<double>::max();

/// Numbers the values of a type in order. Both zeros get the same number.
template <typename T>
auto rank_of(T number) {
    if constexpr (std::is_integral_v<T>) {
        return number;
    } else {
        using Bits =
            std::conditional_t<sizeof(T) == 2, int16_t, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;
        const auto bits = std::bit_cast<Bits>(number);
        return static_cast<Bits>(bits < 0 ? std::numeric_limits<Bits>::min() - bits : bits);
    }
}

/// How many values of the type lie from one to the other.
template <typename T>
uint64_t steps_between(T got, T wanted) {
    const auto a = rank_of(got);
    const auto b = rank_of(wanted);
    return a > b ? static_cast<uint64_t>(a) - static_cast<uint64_t>(b)
                 : static_cast<uint64_t>(b) - static_cast<uint64_t>(a);
}

template <typename T>
double gap_between(T got, T wanted) {
    if (std::is_integral_v<T>) return static_cast<double>(steps_between(got, wanted));
    const auto a = static_cast<double>(got);
    const auto b = static_cast<double>(wanted);
    // Written as selections between finished values, which vectorise where branches would not.
    const double gap = std::abs(a - b);
    const double gap_of_nans = (std::isnan(a) ? 0 : infinite) + (std::isnan(b) ? 0 : infinite);
    const double undefined_gap = a == b ? 0 : gap_of_nans;
    return std::isnan(gap) ? undefined_gap : gap;
}

template <typename T>
bool judge_as(const std::byte* got, const std::byte* wanted, double abs, double rel, uint64_t ulp,
              std::span<uint64_t> fails) {
    uint64_t any = 0;
    for (size_t i = 0; i < fails.size(); ++i) {
        const auto a = read_scalar<T>(got + i * sizeof(T));
        const auto b = read_scalar<T>(wanted + i * sizeof(T));
        const double bound = abs + rel * std::abs(static_cast<double>(b));
        const double finite_bound = bound < widest_gap ? bound : widest_gap;
        fails[i] = gap_between(a, b) > (steps_between(a, b) <= ulp ? widest_gap : finite_bound) ? 1 : 0;
        any |= fails[i];
    }
    return any != 0;
}

/// Sets `fails` to 1 where the numbers differ beyond `tolerance`, else to 0. True if any do.
/// Here and below, `got` and `wanted` hold scalars with nothing between them.
CLPIPE_VECTORISED bool judge(Scalar scalar, const std::byte* got, const std::byte* wanted,
                             const Tolerance& tolerance, std::span<uint64_t> fails) {
    return with_scalar(scalar, [&]<typename T>(T) {
        return judge_as<T>(got, wanted, tolerance.abs, tolerance.rel, tolerance.ulp, fails);
    });
}

/// |got - wanted|, which is 0 for two NaNs or two equal infinities, and infinite for one.
CLPIPE_VECTORISED void find_distances(Scalar scalar, const std::byte* got, const std::byte* wanted,
                                      std::span<double> distances) {
    with_scalar(scalar, [=]<typename T>(T) {
        for (size_t i = 0; i < distances.size(); ++i)
            distances[i] =
                gap_between(read_scalar<T>(got + i * sizeof(T)), read_scalar<T>(wanted + i * sizeof(T)));
    });
}

/// The mismatch, without its place.
Mismatch measure(Scalar scalar, const std::byte* got, const std::byte* wanted) {
    Mismatch mismatch{0, "", load(scalar, got), load(scalar, wanted)};
    find_distances(scalar, got, wanted, {&mismatch.absolute, 1});
    const double size = std::abs(to_real(mismatch.wanted, {}));
    mismatch.relative = std::isfinite(size) ? mismatch.absolute / size : infinite;
    if (is_floating(scalar) && std::isfinite(size) && std::isfinite(to_real(mismatch.got, {}))) {
        mismatch.ulp = with_scalar(scalar, [=]<typename T>(T) {
            return steps_between(read_scalar<T>(got), read_scalar<T>(wanted));
        });
    }
    return mismatch;
}

/// One scalar of one element.
struct Spot {
    uint64_t element = 0;
    size_t leaf = 0;
    double distance = 0;
    std::array<std::byte, sizeof(double)> wanted{};

    bool is_before(const Spot& other) const {
        return std::tie(element, leaf) < std::tie(other.element, other.leaf);
    }
};

/// What one task found.
struct Tally {
    uint64_t failing = 0;
    std::optional<Spot> first;
    std::optional<Spot> worst;
    double squared_error = 0;
    double peak = 0;

    bool may_keep(uint64_t element, double distance) const {
        return !first || element < first->element || distance > worst->distance ||
               (distance == worst->distance && element < worst->element);
    }

    void add(const Spot& spot) {
        if (!first || spot.is_before(*first)) first = spot;
        if (!worst || spot.distance > worst->distance ||
            (spot.distance == worst->distance && spot.is_before(*worst))) {
            worst = spot;
        }
    }

    void merge(const Tally& other) {
        failing += other.failing;
        if (other.first) add(*other.first);
        if (other.worst) add(*other.worst);
        squared_error += other.squared_error;
        peak = std::max(peak, other.peak);
    }
};

class Comparer {
public:
    Comparer(const HostArray& got, const DataSource& wanted, const Tolerance& tolerance)
        : got_(got),
          wanted_(wanted),
          tolerance_(tolerance),
          leaves_(leaves_of(got.layout.type)),
          size_(got.layout.type->size) {}

    Tally compare(Range elements) const {
        Tally tally;
        const uint64_t length = std::min(piece_length(size_), elements.size());
        std::vector<std::byte> wanted(length * size_);
        for_each_piece(elements, length, [&](Range piece) {
            wanted_.produce(piece, wanted.data());
            if (!tolerance_.psnr &&
                std::memcmp(got_.element(piece.begin), wanted.data(), piece.size() * size_) == 0)
                return;
            for_each_piece(piece, block_length, [&](Range block) {
                compare_block(block, wanted.data() + (block.begin - piece.begin) * size_, tally);
            });
        });
        return tally;
    }

    Mismatch mismatch_at(const Spot& spot) const {
        const Member& leaf = leaves_[spot.leaf];
        Mismatch mismatch =
            measure(leaf.type->scalar, got_.element(spot.element) + leaf.offset, spot.wanted.data());
        mismatch.element = spot.element;
        mismatch.member = leaf.path;
        return mismatch;
    }

    double psnr_of(const Tally& tally) const {
        if (tally.squared_error == 0) return INFINITY;
        const double mean = tally.squared_error / static_cast<double>(got_.layout.count() * leaves_.size());
        return 20 * std::log10(tally.peak > 0 ? tally.peak : 1) - 10 * std::log10(mean);
    }

private:
    using Numbers = std::array<std::byte, block_length * sizeof(double)>;

    /// `leaf` of each of `elements`, with nothing between them.
    const std::byte* gathered(const std::byte* elements, size_t count, const Member& leaf,
                              Numbers& room) const {
        if (leaf.type->size == size_) return elements;
        copy_strided(elements + leaf.offset, size_, room.data(), leaf.type->size, leaf.type->size, count);
        return room.data();
    }

    void compare_block(Range block, const std::byte* wanted_elements, Tally& tally) const {
        std::array<Numbers, 2> room;
        std::array<uint64_t, block_length> fails;
        std::array<double, block_length> storage;
        const std::span distances(storage.data(), block.size());
        std::array<uint8_t, block_length> element_fails{};
        for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
            const Scalar scalar = leaves_[leaf].type->scalar;
            const size_t size = size_of(scalar);
            const std::byte* const got =
                gathered(got_.element(block.begin), block.size(), leaves_[leaf], room[0]);
            const std::byte* const wanted = gathered(wanted_elements, block.size(), leaves_[leaf], room[1]);
            const bool any_fails = judge(scalar, got, wanted, tolerance_, {fails.data(), block.size()});
            if (any_fails || tolerance_.psnr) find_distances(scalar, got, wanted, distances);
            if (tolerance_.psnr) add_noise({scalar, wanted, size}, distances, tally);
            for (size_t i = 0; any_fails && i < block.size(); ++i) {
                element_fails[i] |= fails[i];
                if (fails[i] == 0 || !tally.may_keep(block.begin + i, distances[i])) continue;
                Spot spot{block.begin + i, leaf, distances[i]};
                std::memcpy(spot.wanted.data(), wanted + i * size, size);
                tally.add(spot);
            }
        }
        tally.failing += std::accumulate(element_fails.begin(), element_fails.end(), 0U);
    }

    static void add_noise(Column<const std::byte> wanted, std::span<const double> distances, Tally& tally) {
        tally.squared_error += std::inner_product(distances.begin(), distances.end(), distances.begin(), 0.0);
        // Pictures have 8 or 16 bits. The range of any other type is so wide that every result would pass.
        if (!is_floating(wanted.scalar) && size_of(wanted.scalar) <= 2) {
            tally.peak = std::max(tally.peak,
                                  static_cast<double>(highest_of(wanted.scalar) - lowest_of(wanted.scalar)));
            return;
        }
        std::array<double, block_length> storage;
        const std::span signal(storage.data(), distances.size());
        load_column(wanted, signal);
        for (const double value : signal) {
            if (std::abs(value) > tally.peak && std::isfinite(value)) tally.peak = std::abs(value);
        }
    }

    const HostArray& got_;
    const DataSource& wanted_;
    const Tolerance& tolerance_;
    std::vector<Member> leaves_;
    uint64_t size_;
};

/// Larger data is shrunk to this side, each pixel showing the worst of the elements under it.
constexpr uint64_t max_map_side = 4096;

/// The error at each pixel: positive where an element fails, and negative where all that differ pass.
class ErrorMap {
public:
    ErrorMap(const ArrayLayout& layout, uint64_t height, uint64_t width)
        : width_(width),
          per_pixel_(layout.count() / (height * width)),
          row_step_(divide_up(height, max_map_side)),
          column_step_(divide_up(width, max_map_side)),
          shape_{divide_up(height, row_step_), divide_up(width, column_step_), 3},
          errors_(shape_[0] * shape_[1]) {}

    void add(uint64_t element, double distance, bool fails) {
        const uint64_t pixel = element / per_pixel_;
        double& error = errors_[pixel / width_ / row_step_ * shape_[1] + pixel % width_ / column_step_];
        error = fails ? std::max(error, distance) : error > 0 ? error : std::min(error, -distance);
        if (fails && std::isfinite(distance)) largest_ = std::max(largest_, distance);
    }

    HostArray picture() const {
        HostArray samples = HostArray::allocate({numeric_type(Scalar::u8), shape_});
        for (size_t pixel = 0; pixel < errors_.size(); ++pixel) {
            const auto colour = colour_of(errors_[pixel]);
            std::copy(colour.begin(), colour.end(), reinterpret_cast<uint8_t*>(samples.element(3 * pixel)));
        }
        return samples;
    }

private:
    /// Even the least failure is bright, so that a single pixel is seen.
    std::array<uint8_t, 3> colour_of(double error) const {
        if (error == 0) return {0, 0, 0};
        if (error < 0) return {0, 0, 96};
        if (std::isinf(error)) return {255, 0, 255};
        return {255, static_cast<uint8_t>(255 * (error / largest_)), 0};
    }

    uint64_t width_;
    uint64_t per_pixel_;
    uint64_t row_step_;
    uint64_t column_step_;
    Shape shape_;
    std::vector<double> errors_;
    double largest_ = 0;
};

}  // namespace

Comparison compare(const HostArray& got, const DataSource& wanted, const Tolerance& tolerance) {
    wanted.prepare();
    const Comparer comparer(got, wanted, tolerance);
    // Merging in order keeps the sums the same on any number of cores.
    std::vector<Tally> tallies(task_count(got.layout));
    for_each_task(got.layout,
                  [&](uint64_t task, Range elements) { tallies[task] = comparer.compare(elements); });
    Tally total;
    for (const Tally& tally : tallies) total.merge(tally);

    Comparison comparison{true, got.layout.count(), total.failing};
    if (total.first) comparison.first = comparer.mismatch_at(*total.first);
    if (total.worst) comparison.worst = comparer.mismatch_at(*total.worst);
    if (tolerance.psnr) comparison.psnr = comparer.psnr_of(total);
    comparison.passed = (!tolerance.limits_elements() || total.failing <= tolerance.mismatches) &&
                        (!tolerance.psnr || *comparison.psnr >= *tolerance.psnr);
    return comparison;
}

std::optional<Mismatch> find_nan(const HostArray& array) {
    std::vector<Member> leaves = leaves_of(array.layout.type);
    std::erase_if(leaves, [](const Member& leaf) { return !is_floating(leaf.type->scalar); });
    std::optional<Mismatch> found;
    std::array<double, block_length> block;
    for (uint64_t begin = 0, count = array.layout.count(); begin < count && !found; begin += block_length) {
        const std::span numbers(block.data(), std::min<uint64_t>(block_length, count - begin));
        for (const Member& leaf : leaves) {
            load_column({leaf.type->scalar, array.element(begin) + leaf.offset, array.layout.type->size},
                        numbers);
            const auto nan = std::find_if(numbers.begin(), numbers.end(),
                                          [](double number) { return std::isnan(number); });
            const uint64_t element = begin + (nan - numbers.begin());
            if (nan == numbers.end() || (found && found->element <= element)) continue;
            found =
                Mismatch{element, leaf.path, load(leaf.type->scalar, array.element(element) + leaf.offset)};
        }
    }
    return found;
}

bool save_heat_map(const HostArray& got, const DataSource& wanted, const Tolerance& tolerance,
                   const Path& path) {
    Shape shape = got.layout.shape;
    if (shape.size() > 2 && shape.back() <= 4) shape.pop_back();
    if (shape.size() < 2 || shape.size() > 3 || got.layout.count() == 0) return false;
    // The layers of a volume lie one below another.
    ErrorMap map(got.layout, element_count(shape) / shape.back(), shape.back());
    const uint64_t size = got.layout.type->size;
    const std::vector<Member> leaves = leaves_of(got.layout.type);
    std::vector<std::byte> expected(piece_length(size) * size);
    for_each_piece({0, got.layout.count()}, piece_length(size), [&](Range piece) {
        wanted.produce(piece, expected.data());
        for (uint64_t element = piece.begin; element < piece.end; ++element) {
            for (const Member& leaf : leaves) {
                const std::byte* const a = got.element(element) + leaf.offset;
                const std::byte* const b = &expected[(element - piece.begin) * size + leaf.offset];
                double distance = 0;
                uint64_t fails = 0;
                find_distances(leaf.type->scalar, a, b, {&distance, 1});
                if (distance != 0)
                    map.add(element, distance, judge(leaf.type->scalar, a, b, tolerance, {&fails, 1}));
            }
        }
    });
    write_file(path, encode_png(map.picture()));
    return true;
}

}  // namespace clpipe
