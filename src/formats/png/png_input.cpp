#include <fmt/core.h>

#include <array>
#include <cmath>
#include <mutex>

#include "base/words.hpp"
#include "formats/columns.hpp"
#include "formats/conversion.hpp"
#include "formats/elements.hpp"
#include "formats/formats.hpp"
#include "formats/png/pixels.hpp"
#include "formats/png/png_codec.hpp"
#include "formats/scalars.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// The stored values of each pixel, before they convert to the target's type.
class PictureSource final : public DataSource {
public:
    PictureSource(InputPtr input, PngInfo info, const std::optional<ImageFormat>& image, uint64_t values)
        : input_(std::move(input)), info_(info), channels_(pixel_channels(image, values)), values_(values) {
        info_.channels = channels_.size();
        const double white = channels_[0].white;
        scalar_ = white == 0 || white == png_white() ? info_.sample
                  : white == 1                       ? Scalar::f64
                                                     : image->type->stored;
    }

    ArrayLayout layout() const {
        Shape shape{info_.height, info_.width};
        if (values_ > 1) shape.push_back(values_);
        return {numeric_type(scalar_), shape};
    }

    void prepare() const override {
        const std::lock_guard lock(mutex_);
        if (!samples_.storage) samples_ = decode_png(*input_, info_);
    }

    void produce(Range elements, std::byte* out) const override {
        prepare();
        const size_t size = size_of(scalar_);
        if (is_plain(channels_, values_, png_white())) {
            std::memcpy(out, samples_.element(elements.begin), elements.size() * size);
            return;
        }
        std::array<double, block_length> block;
        for_each_piece(elements, block_length, [&](Range piece) {
            for (uint64_t i = 0; i < piece.size(); ++i) block[i] = value_at(piece.begin + i);
            store_column(std::span(block.data(), piece.size()),
                         {scalar_, out + (piece.begin - elements.begin) * size, size});
        });
    }

private:
    double png_white() const { return info_.sample == Scalar::u8 ? UINT8_MAX : UINT16_MAX; }

    double value_at(uint64_t element) const {
        const uint64_t first_sample = element / values_ * channels_.size();
        double value = 0;
        for (size_t i = 0; i < channels_.size(); ++i) {
            const PixelChannel& channel = channels_[i];
            if (channel.value != element % values_) continue;
            double level = info_.sample == Scalar::u8
                               ? read_scalar<uint8_t>(samples_.data() + first_sample + i)
                               : read_scalar<uint16_t>(samples_.element(first_sample + i));
            if (channel.white != 0) level = level * channel.white / png_white();
            value += (scalar_ == Scalar::f64 ? level : std::nearbyint(level)) * (1U << channel.shift);
        }
        return value;
    }

    InputPtr input_;
    PngInfo info_;
    std::vector<PixelChannel> channels_;
    uint64_t values_;
    Scalar scalar_;
    mutable std::mutex mutex_;
    mutable HostArray samples_;
};

/// No image order has three 8-bit channels, and kernels read pixels four bytes at a time.
uint64_t usual_values(const PngInfo& info) {
    return info.has_colour() ? 4 : info.channels;
}

/// How many numbers the target has for each pixel.
uint64_t values_per_pixel(const PngInfo& info, const FileRequest& request) {
    const DataTarget& target = request.target;
    const uint64_t lanes = leaf_count(*target.layout.type);
    if (lanes > 1 && lanes <= 4) return lanes;
    const Shape& shape = target.layout.shape;
    if (target.image && (shape.empty() || shape.back() == target.image->values_per_pixel()))
        return target.image->values_per_pixel();
    if (shape == Shape{info.height, info.width}) return 1;
    if (shape.size() > 1 && shape.back() >= 1 && shape.back() <= 4 &&
        (shape.size() > 2 || shape[0] == info.width * info.height))
        return shape.back();
    if (target.image) return target.image->values_per_pixel();
    const uint64_t pixels = info.width * info.height;
    const uint64_t numbers = saturating_multiply(target.layout.count(), lanes);
    const bool divides = numbers % pixels == 0 && numbers >= pixels && numbers <= 4 * pixels;
    return shape.size() == 1 && !request.offset && divides ? numbers / pixels : usual_values(info);
}

StoredData picture_contents(const InputPtr& input, const PngInfo& info,
                            const std::optional<ImageFormat>& image, uint64_t values,
                            const std::string& target) {
    const size_t channels = pixel_channels(image, values).size();
    const bool loses_colour = info.has_colour() && channels < 3;
    if (loses_colour || (info.has_alpha() && channels % 2 != 0)) {
        fail(error("wrong-shape", input->span(),
                   fmt::format("{} holds {}, but {} has {} and would lose its {}", input->name(),
                               to_string(info.layout()), target, counted(channels, "channel"),
                               loses_colour ? "colour" : "alpha"))
                 .help("load it as rgba or uchar4, and convert it in a kernel or a formula"));
    }
    const auto source = std::make_shared<PictureSource>(input, info, image, values);
    return {source->layout(), source, input->name(), input->span()};
}

}  // namespace

ArrayLayout png_layout(const InputPtr& input, const Type& type) {
    const PngInfo info = read_png_info(*input);
    const Type element = type ? type : numeric_type(info.sample);
    const uint64_t lanes = leaf_count(*element);
    const uint64_t values = lanes > 1 && lanes <= 4 ? lanes : usual_values(info);
    return layout_as(picture_contents(input, info, {}, values, element->name), element);
}

std::shared_ptr<const DataSource> open_png(const FileRequest& request) {
    const DataTarget& target = request.target;
    const PngInfo info = read_png_info(*request.input);
    const uint64_t values = values_per_pixel(info, request);
    const std::string name =
        "'" + target.name + "'" + (target.image ? "" : ", which is " + to_string(target.layout) + ",");
    const StoredData stored = picture_contents(request.input, info, target.image, values, name);
    warn_of_vector_for_scalar(stored, target);
    return converted(stored, target, {request.offset, request.scale});
}

}  // namespace clpipe
