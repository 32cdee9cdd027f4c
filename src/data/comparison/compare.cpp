#include "data/compare.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "data/comparison/judge.hpp"
#include "formats/convert/columns.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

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

}  // namespace

bool Tolerance::limits_elements() const {
    return !psnr || abs != 0 || rel != 0 || ulp != 0 || mismatches != 0;
}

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

}  // namespace clpipe
