#include <fmt/core.h>
#include <png.h>

#include <array>
#include <cmath>
#include <cstring>
#include <mutex>

#include "base/words.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/formats.hpp"
#include "formats/picture/picture.hpp"
#include "types/convert.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

/// Where one channel of a picture lies in the stored values of a pixel.
struct PixelChannel {
    /// Which of the pixel's values holds it, and from which bit.
    unsigned value = 0;
    unsigned shift = 0;
    /// The stored value that means full intensity; 0 where values are plain numbers.
    double white = 0;
    /// Whether other channels share the value, so that `white` is also its mask.
    bool packed = false;
};

std::vector<PixelChannel> packed_channels(std::string_view type) {
    if (type == "unorm_short_565") return {{0, 11, 31, true}, {0, 5, 63, true}, {0, 0, 31, true}};
    if (type == "unorm_short_555") return {{0, 10, 31, true}, {0, 5, 31, true}, {0, 0, 31, true}};
    if (type == "unorm_int_101010") return {{0, 20, 1023, true}, {0, 10, 1023, true}, {0, 0, 1023, true}};
    return {{0, 22, 1023, true}, {0, 12, 1023, true}, {0, 2, 1023, true}, {0, 0, 3, true}};
}

double white_of(const ChannelType& type) {
    if (type.read_as != ChannelClass::floating) return 0;
    return is_floating(type.stored) ? 1 : static_cast<double>(highest_of(type.stored));
}

/// For `values` numbers in each pixel, the channels in PNG's order: grey, grey and alpha, RGB or RGBA.
/// A buffer has no `image`. A padding channel is left out.
std::vector<PixelChannel> pixel_channels(const std::optional<ImageFormat>& image, uint64_t values) {
    if (image && image->type->packed) return packed_channels(image->type->name);
    const double white = image ? white_of(*image->type) : 0;
    // A slice that leaves out some channels has no order.
    std::string_view letters = std::string_view("rgba").substr(0, values);
    if (image && values > 1 && values == image->order->channels) letters = image->order->name;
    if (letters.starts_with('s')) letters.remove_prefix(1);
    std::vector<PixelChannel> channels;
    for (const char letter : {'r', 'g', 'b', 'a'}) {
        const size_t value = letters.find(letter);
        if (value != std::string_view::npos) channels.push_back({static_cast<unsigned>(value), 0, white});
    }
    return channels;
}

/// True when the channels are the values themselves, in order, and `white` needs no rescaling.
bool is_plain(const std::vector<PixelChannel>& channels, uint64_t values, double white) {
    for (size_t i = 0; i < channels.size(); ++i) {
        if (channels[i].value != i || (channels[i].white != 0 && channels[i].white != white)) return false;
    }
    return channels.size() == values;
}

const PictureDecoder& decoder_of(const InputFile& file) {
    const FileFormat format = format_of(file.declared());
    return format == FileFormat::png   ? png_decoder
           : format == FileFormat::jpg ? jpeg_decoder
                                       : netpbm_decoder;
}

/// `samples` with more channels: grey goes into all three colours, and a missing alpha is opaque.
HostArray widened(const HostArray& samples, const PictureInfo& from, unsigned channels) {
    PictureInfo to = from;
    to.channels = channels;
    HostArray result = HostArray::allocate(to.layout());
    const size_t size = size_of(from.sample());
    for_each_piece({0, from.width * from.height}, block_length, [&](Range pixels) {
        for (unsigned channel = 0; channel < channels; ++channel) {
            const bool is_alpha = to.has_alpha() && channel == channels - 1;
            const bool is_missing = is_alpha && !from.has_alpha();
            const unsigned source = is_alpha ? from.channels - 1 : from.has_colour() ? channel : 0;
            copy_strided(is_missing ? reinterpret_cast<const std::byte*>(&from.white)
                                    : samples.element(pixels.begin * from.channels + source),
                         is_missing ? 0 : from.channels * size,
                         result.element(pixels.begin * channels + channel), channels * size, size,
                         pixels.size());
        }
    });
    return result;
}

/// The stored values of each pixel, before they convert to the target's type.
class PictureSource final : public DataSource {
public:
    PictureSource(InputPtr input, PictureInfo info, const std::optional<ImageFormat>& image, uint64_t values)
        : input_(std::move(input)), info_(info), channels_(pixel_channels(image, values)), values_(values) {
        const double white = channels_[0].white;
        scalar_ = white == 0 || (white == info_.white && !channels_[0].packed) ? info_.sample()
                  : white == 1                                                 ? Scalar::f64
                                                                               : image->type->stored;
    }

    ArrayLayout layout() const {
        Shape shape{info_.height, info_.width};
        if (values_ > 1) shape.push_back(values_);
        return {numeric_type(scalar_), shape};
    }

    void prepare() const override {
        const std::lock_guard lock(mutex_);
        if (samples_.storage) return;
        const HostArray stored = decoder_of(*input_).decode(*input_, info_);
        samples_ = info_.channels == channels_.size() ? stored : widened(stored, info_, channels_.size());
    }

    void produce(Range elements, std::byte* out) const override {
        prepare();
        const size_t size = size_of(scalar_);
        if (is_plain(channels_, values_, info_.white)) {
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
    double value_at(uint64_t element) const {
        const uint64_t first_sample = element / values_ * channels_.size();
        double value = 0;
        for (size_t i = 0; i < channels_.size(); ++i) {
            const PixelChannel& channel = channels_[i];
            if (channel.value != element % values_) continue;
            double level = info_.sample() == Scalar::u8
                               ? read_scalar<uint8_t>(samples_.data() + first_sample + i)
                               : read_scalar<uint16_t>(samples_.element(first_sample + i));
            if (channel.white != 0) level = level * channel.white / info_.white;
            value += (scalar_ == Scalar::f64 ? level : std::nearbyint(level)) * (1U << channel.shift);
        }
        return value;
    }

    InputPtr input_;
    PictureInfo info_;
    std::vector<PixelChannel> channels_;
    uint64_t values_;
    Scalar scalar_;
    mutable std::mutex mutex_;
    mutable HostArray samples_;
};

/// Colour gets four values in each pixel, since no image order has three 8-bit channels.
uint64_t usual_values(const PictureInfo& info) {
    return info.has_colour() ? 4 : info.channels;
}

/// How many numbers the target has for each pixel.
uint64_t values_per_pixel(const PictureInfo& info, const FileRequest& request) {
    const DataTarget& target = request.target;
    const uint64_t scalars = leaf_count(*target.layout.type);
    if (scalars > 1 && scalars <= 4) return scalars;
    const Shape& shape = target.layout.shape;
    if (target.image && (shape.empty() || shape.back() == target.image->values_per_pixel()))
        return target.image->values_per_pixel();
    if (shape == Shape{info.height, info.width}) return 1;
    if (shape.size() > 1 && shape.back() >= 1 && shape.back() <= 4 &&
        (shape.size() > 2 || shape[0] == info.width * info.height))
        return shape.back();
    if (target.image) return target.image->values_per_pixel();
    const uint64_t pixels = info.width * info.height;
    const uint64_t numbers = saturating_multiply(target.layout.count(), scalars);
    const bool divides = numbers % pixels == 0 && numbers >= pixels && numbers <= 4 * pixels;
    return shape.size() == 1 && !request.offset && divides ? numbers / pixels : usual_values(info);
}

StoredData picture_contents(const InputPtr& input, const PictureInfo& info,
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

ArrayLayout picture_layout(const InputPtr& input, const Type& type) {
    const PictureInfo info = decoder_of(*input).read_info(*input);
    const Type element = type ? type : numeric_type(info.sample());
    const uint64_t scalars = leaf_count(*element);
    const uint64_t values = scalars > 1 && scalars <= 4 ? scalars : usual_values(info);
    return layout_as(picture_contents(input, info, {}, values, element->name), element);
}

std::shared_ptr<const DataSource> open_picture(const FileRequest& request) {
    const DataTarget& target = request.target;
    const PictureInfo info = decoder_of(*request.input).read_info(*request.input);
    const uint64_t values = values_per_pixel(info, request);
    const std::string name =
        "'" + target.name + "'" + (target.image ? "" : ", which is " + to_string(target.layout) + ",");
    const StoredData stored = picture_contents(request.input, info, target.image, values, name);
    warn_of_vector_for_scalar(stored, target);
    return converted(stored, target, {request.offset, request.scale});
}

/// [height, width, values in each pixel]
Shape picture_shape(const SaveRequest& request, const ArrayLayout& layout) {
    const ArrayLayout parts = unpacked(layout);
    Shape shape = parts.shape;
    const uint64_t declared = request.image ? request.image->values_per_pixel() : 0;
    const bool has_values = layout.type->element ||
                            (declared > 1 && !shape.empty() && shape.back() == declared) ||
                            (declared != 1 && shape.size() >= 3 && shape.back() <= 4);
    if (!has_values) shape.push_back(1);
    while (shape.size() > 3 && shape[0] == 1) shape.erase(shape.begin());
    if (request.image && shape.size() == 2) shape.insert(shape.begin(), 1);
    const auto refuse = [&](const std::string& reason, const std::string& help) {
        fail(error("cannot-save", request.file.span,
                   fmt::format("cannot save {} as a picture: {}", to_string(layout), reason))
                 .help(help));
    };
    if (parts.type->kind != TypeInfo::Kind::scalar)
        refuse("its elements are structs", "save one field, or use .npy");
    if (shape.size() != 3 || shape[2] > 4) {
        refuse("a picture is [height, width], with up to 4 channels",
               shape.size() < 3 ? "give the buffer a shape of two axes, or use .npy"
                                : "save one layer, or use .npy");
    }
    if (element_count(shape) == 0 || shape[0] > PNG_USER_HEIGHT_MAX || shape[1] > PNG_USER_WIDTH_MAX) {
        refuse(fmt::format("a side has from 1 to {} pixels", PNG_USER_WIDTH_MAX),
               "save a slice, or use .npy");
    }
    return shape;
}

/// Turns stored values into the samples of a picture.
class Quantiser {
public:
    Quantiser(const SaveRequest& request, const HostArray& array)
        : request_(request),
          array_(array),
          shape_(picture_shape(request, array.layout)),
          channels_(pixel_channels(request.image, shape_[2])),
          scalar_(unpacked(array.layout).type->scalar),
          pixel_bytes_(array.layout.bytes() / (shape_[0] * shape_[1])) {}

    HostArray samples() const {
        const Scalar sample = is_deep() ? Scalar::u16 : Scalar::u8;
        const double white = sample == Scalar::u8 ? UINT8_MAX : UINT16_MAX;
        const ArrayLayout layout{numeric_type(sample), {shape_[0], shape_[1], channels_.size()}};
        if (sample == scalar_ && request_.file.scale == 1 && layout.bytes() == array_.layout.bytes() &&
            is_plain(channels_, shape_[2], white)) {
            return {layout, array_.storage};
        }
        HostArray samples = HostArray::allocate(layout);
        for_each_block([&](uint64_t pixel, size_t channel, std::span<double> levels) {
            for (double& level : levels)
                level = std::nearbyint(rescaled(level, channels_[channel].white, white));
            const Column<std::byte> to{sample, samples.element(pixel * channels_.size() + channel),
                                       channels_.size() * size_of(sample)};
            if (!store_column(levels, to)) fail_as_out_of_range(levels, pixel, white);
        });
        return samples;
    }

private:
    /// Calls `work(first pixel, channel, scaled values)`.
    template <typename Work>
    void for_each_block(const Work& work) const {
        std::array<double, block_length> block;
        for_each_piece({0, shape_[0] * shape_[1]}, block_length, [&](Range pixels) {
            const std::span levels(block.data(), pixels.size());
            for (size_t i = 0; i < channels_.size(); ++i) {
                const PixelChannel& channel = channels_[i];
                const uint64_t offset = pixels.begin * pixel_bytes_ + channel.value * size_of(scalar_);
                load_column({scalar_, array_.data() + offset, pixel_bytes_}, levels);
                for (double& level : levels) {
                    if (channel.packed)
                        level = static_cast<uint32_t>(level) >> channel.shift &
                                static_cast<uint32_t>(channel.white);
                    level *= request_.file.scale;
                }
                work(pixels.begin, i, levels);
            }
        });
    }

    /// Wide integers take 16 bits only if they need them, so that counts up to 255 stay visible.
    bool is_deep() const {
        if (channels_[0].white != 0) return channels_[0].white > UINT8_MAX;
        if (is_floating(scalar_) || size_of(scalar_) == 1) return false;
        bool deep = size_of(scalar_) == 2;
        for_each_block([&](uint64_t, size_t, std::span<double> levels) {
            deep = deep || std::any_of(levels.begin(), levels.end(),
                                       [](double level) { return level >= UINT8_MAX + 0.5; });
        });
        return deep;
    }

    /// Clamps as write_imagef does, where NaN gives 0.
    static double rescaled(double level, double from_white, double to_white) {
        if (from_white == 0) return level;
        return level > 0 ? std::min(level / from_white, 1.0) * to_white : 0;
    }

    [[noreturn]] void fail_as_out_of_range(std::span<const double> levels, uint64_t first,
                                           double white) const {
        const auto bad = std::find_if_not(levels.begin(), levels.end(),
                                          [&](double level) { return level >= 0 && level <= white; });
        const Shape place = unflatten(first + (bad - levels.begin()), {shape_[0], shape_[1]});
        fail(error("value-does-not-fit", request_.file.span,
                   fmt::format("{} does not fit in a picture's sample, which is from 0 to {}, at pixel {}",
                               *bad, white, to_string(place)))
                 .help("bring the values into that range with `scale` or clamp(), or save them as .npy"));
    }

    const SaveRequest& request_;
    const HostArray& array_;
    Shape shape_;
    std::vector<PixelChannel> channels_;
    Scalar scalar_;
    uint64_t pixel_bytes_;
};

class PictureWriter final : public ArrayWriter {
public:
    explicit PictureWriter(const SaveRequest& request) : ArrayWriter(request.file), image_(request.image) {}

    /// A picture is scaled on its way to samples, whose type is not that of the array.
    bool scales_by_itself() const override { return true; }

    void start_array() override {
        check_savable(file_, layout_, array_.storage != nullptr, image_);
        array_ = HostArray::allocate(layout_);
    }

    void encode(Range elements, const std::byte* bytes) override {
        std::memcpy(array_.element(elements.begin), bytes, elements.size() * array_.layout.type->size);
    }

    void commit() override {
        const SaveRequest request{file_, image_};
        const auto encoder = format_of(file_) == FileFormat::png ? encode_png : encode_netpbm;
        write_file(file_.path, encoder(Quantiser(request, array_).samples()), file_.span);
    }

private:
    std::optional<ImageFormat> image_;
    HostArray array_;
};

void check_picture(const SaveRequest& request, const ArrayLayout& layout) {
    const FileFormat format = format_of(request.file);
    if (format == FileFormat::jpg)
        fail(error("cannot-save", request.file.span, "clpipe reads JPEG files, but does not write them")
                 .help("save it as .png"));
    const bool has_colour = pixel_channels(request.image, picture_shape(request, layout)[2]).size() >= 3;
    if (format != (has_colour ? FileFormat::pgm : FileFormat::ppm)) return;
    fail(error("cannot-save", request.file.span,
               fmt::format("cannot save {} as a {} file: it is {}", to_string(layout),
                           has_colour ? "PGM" : "PPM", has_colour ? "in colour" : "grey"))
             .help(fmt::format("write `format: {}`, or save it as .png", has_colour ? "ppm" : "pgm")));
}

}  // namespace

const Codec picture_codec{picture_layout, open_picture, check_picture, make_writer<PictureWriter>};

Diagnostic not_a_picture(const InputFile& file, std::string_view kind) {
    const std::string start = file.read_text(0, 8);
    Diagnostic problem = file.damaged(start.empty() ? "is empty" : fmt::format("is not a {} file", kind));
    const auto format = format_by_signature(start);
    return problem.help(format ? fmt::format("it looks like {}; add `format: {}`", format->noun, format->name)
                               : "convert it, or set `format` to what it holds");
}

}  // namespace clpipe
