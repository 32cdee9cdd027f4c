#include "data/forms/philox.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/arithmetic.hpp"
#include "formats/convert/elements.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

constexpr uint64_t words_per_counter = 4;
/// Room for a block of 64-bit numbers that starts and ends inside a counter.
using RandomWords = std::array<uint32_t, 2 * block_length + 2 * words_per_counter>;

CLPIPE_VECTORISED void run_philox(RandomStream stream, uint32_t attempt, uint64_t first, size_t count,
                                  uint32_t* words) {
    const philox4x32_key_t key{
        {static_cast<uint32_t>(stream.seed), static_cast<uint32_t>(stream.seed >> 32)}};
    for (size_t i = 0; i < count; ++i) {
        const uint64_t position = first + i;
        const philox4x32_ctr_t counter{
            {static_cast<uint32_t>(position), static_cast<uint32_t>(position >> 32), stream.number, attempt}};
        const philox4x32_ctr_t result = philox4x32_R(10, counter, key);
        for (size_t word = 0; word < words_per_counter; ++word)
            words[i * words_per_counter + word] = result.v[word];
    }
}

/// The bytes of numbers `first` and on, when the stream is read as numbers of type `Word`.
template <typename Word>
const std::byte* draw_words(RandomStream stream, uint32_t attempt, uint64_t first, size_t count,
                            RandomWords& words) {
    constexpr uint64_t per_counter = words_per_counter * sizeof(uint32_t) / sizeof(Word);
    const uint64_t skipped = first % per_counter;
    run_philox(stream, attempt, first / per_counter, divide_up(skipped + count, per_counter), words.data());
    return reinterpret_cast<const std::byte*>(words.data()) + skipped * sizeof(Word);
}

/// The top 52 bits as a number in [0, 1).
double fraction_of(uint64_t bits) {
    return std::bit_cast<double>(bits >> 12 | std::bit_cast<uint64_t>(1.0)) - 1;
}

CLPIPE_VECTORISED void to_fractions(const std::byte* words, bool wide, std::span<double> out) {
    if (wide) {
        for (size_t i = 0; i < out.size(); ++i) out[i] = fraction_of(read_scalar<uint64_t>(words + 8 * i));
    } else {
        for (size_t i = 0; i < out.size(); ++i)
            out[i] = fraction_of(uint64_t{read_scalar<uint32_t>(words + 4 * i)} << 32);
    }
}

/// Lemire's method: the high half of word * range. False if a low half shows a bias.
template <typename Word, typename Product>
CLPIPE_VECTORISED bool scale_words(const std::byte* words, Product range, Word least_fair,
                                   std::span<uint64_t> out) {
    uint64_t biased = 0;
    for (size_t i = 0; i < out.size(); ++i) {
        const Product product = read_scalar<Word>(words + i * sizeof(Word)) * range;
        out[i] = static_cast<uint64_t>(product >> 8 * sizeof(Word));
        biased |= static_cast<Word>(product) < least_fair ? 1 : 0;
    }
    return biased == 0;
}

template <typename Word, typename Product>
void draw_below(RandomStream stream, uint64_t first, Product range, std::span<uint64_t> out) {
    constexpr int bits = 8 * sizeof(Word);
    const auto least_fair = static_cast<Word>((Product{1} << bits) % range);
    RandomWords words;
    RandomWords spare;
    const std::byte* drawn = draw_words<Word>(stream, 0, first, out.size(), words);
    if (scale_words<Word>(drawn, range, least_fair, out)) return;
    for (size_t i = 0; i < out.size(); ++i) {
        const std::byte* word = drawn + i * sizeof(Word);
        for (uint32_t attempt = 1; !scale_words<Word>(word, range, least_fair, out.subspan(i, 1));
             ++attempt) {
            word = draw_words<Word>(stream, attempt, first + i, 1, spare);
        }
    }
}

// The last bits of the C library's log, sin and cos differ between systems. These series use only
// operations that IEEE 754 defines exactly, and are summed from their smallest term.

constexpr size_t series_length = 10;
using Series = std::array<double, series_length>;

/// (-1)^k / (2k + first_power)!, which is the cosine for 0 and the sine for 1.
constexpr Series taylor_series(int first_power) {
    Series terms{1};
    for (size_t k = 1; k < series_length; ++k) {
        const auto power = static_cast<double>(2 * k + first_power);
        terms[k] = -terms[k - 1] / (power * (power - 1));
    }
    return terms;
}

/// 1 / (2k + 1)
constexpr Series atanh_series() {
    Series terms{};
    for (size_t k = 0; k < series_length; ++k) terms[k] = 1 / static_cast<double>(2 * k + 1);
    return terms;
}

double sum_series(const Series& terms, double square) {
    double sum = terms.back();
    for (size_t k = series_length - 1; k-- > 0;) sum = sum * square + terms[k];
    return sum;
}

/// For x in (0, 1], written as m * 2^-e with m between the square roots of 1/2 and 2.
double portable_log(double x) {
    constexpr Series terms = atanh_series();
    const auto bits = std::bit_cast<uint64_t>(x);
    const uint64_t exponent = (std::bit_cast<uint64_t>(std::numbers::sqrt2) - bits) >> 52;
    const auto mantissa = std::bit_cast<double>(bits + (exponent << 52));
    const double ratio = (mantissa - 1) / (mantissa + 1);
    return 2 * ratio * sum_series(terms, ratio * ratio) - static_cast<int32_t>(exponent) * std::numbers::ln2;
}

/// Box and Muller's transform. The angle is drawn within a quarter turn, where the series are exact
/// to the last bits, and the two lowest bits of its word pick the quarter.
CLPIPE_VECTORISED void to_normal_pairs(const std::byte* words, size_t pairs, double* out) {
    constexpr Series cosine = taylor_series(0);
    constexpr Series sine = taylor_series(1);
    for (size_t i = 0; i < pairs; ++i) {
        const auto turn = read_scalar<uint64_t>(words + 16 * i + 8);
        const double radius =
            std::sqrt(-2 * portable_log(1 - fraction_of(read_scalar<uint64_t>(words + 16 * i))));
        const double angle = (fraction_of(turn) - 0.5) * (std::numbers::pi / 2);
        const double length = (turn & 2) != 0 ? -radius : radius;
        const double x = length * sum_series(cosine, angle * angle);
        const double y = length * (angle * sum_series(sine, angle * angle));
        out[2 * i] = (turn & 1) != 0 ? -y : x;
        out[2 * i + 1] = (turn & 1) != 0 ? x : y;
    }
}

}  // namespace

void draw_fractions(RandomStream stream, uint64_t first, bool wide, std::span<double> out) {
    RandomWords words;
    to_fractions(wide ? draw_words<uint64_t>(stream, 0, first, out.size(), words)
                      : draw_words<uint32_t>(stream, 0, first, out.size(), words),
                 wide, out);
}

void draw_integers(RandomStream stream, uint64_t first, uint64_t greatest, std::span<uint64_t> out) {
    __extension__ using Wide = unsigned __int128;
    if (greatest <= UINT32_MAX) return draw_below<uint32_t>(stream, first, greatest + 1, out);
    draw_below<uint64_t>(stream, first, Wide{greatest} + 1, out);
}

void draw_normals(RandomStream stream, uint64_t first, std::span<double> out) {
    const uint64_t skipped = first % 2;
    const size_t pairs = divide_up(skipped + out.size(), 2);
    RandomWords words;
    std::array<double, block_length + 2> normals;
    to_normal_pairs(draw_words<uint64_t>(stream, 0, first - skipped, 2 * pairs, words), pairs,
                    normals.data());
    std::copy_n(normals.begin() + skipped, out.size(), out.begin());
}

}  // namespace clpipe
