#include <array>
#include <cmath>

#include "data/compare.hpp"
#include "data/comparison/judge.hpp"
#include "formats/convert/elements.hpp"
#include "formats/png/samples.hpp"

namespace clpipe {
namespace {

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
