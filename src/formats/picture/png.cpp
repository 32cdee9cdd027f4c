#include "formats/picture/picture.hpp"

#include <fmt/core.h>
#include <png.h>
#include <zlib.h>

#include <array>
#include <csetjmp>

namespace clpipe {
namespace {

constexpr size_t png_signature_bytes = 8;

/// libpng reports an error by a long jump, so whatever calls it holds nothing with a destructor.
template <typename Calls>
bool survives_libpng(png_structp png, const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) return false;
    calls();
    return true;
}

[[noreturn]] void keep_png_error(png_structp png, png_const_charp message) {
    *static_cast<std::string*>(png_get_error_ptr(png)) = message;
    png_longjmp(png, 1);
}

/// The warnings are about colour profiles and other chunks that are not used.
void ignore_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

/// Follows the lengths of the chunks, which finds a cut without reading the pixels.
void check_png_is_whole(const InputFile& file) {
    constexpr uint64_t frame_bytes = 12;
    const std::string start = file.read_text(0, png_signature_bytes);
    if (start.size() < png_signature_bytes ||
        png_sig_cmp(reinterpret_cast<png_const_bytep>(start.data()), 0, start.size()) != 0) {
        fail(not_a_picture(file, "PNG"));
    }
    for (uint64_t offset = png_signature_bytes; offset + frame_bytes <= file.size();) {
        const std::string frame = file.read_text(offset, 8);
        if (frame.ends_with("IEND")) return;
        offset += frame_bytes + png_get_uint_32(reinterpret_cast<png_const_bytep>(frame.data()));
    }
    fail(file.damaged(fmt::format("is cut short: it ends after {} bytes, in the middle of the picture",
                                  file.size()))
             .help("copy or save the file again"));
}

class PngReader {
public:
    explicit PngReader(const InputFile& file)
        : file_(file),
          png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, &problem_, keep_png_error, ignore_png_warning)),
          info_(png_create_info_struct(png_)) {}
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

    PictureInfo read_info() {
        if (info_ == nullptr) throw std::bad_alloc();
        attempt([this] {
            png_set_read_fn(png_, this, read_bytes);
            // Text and colour profiles can be large, and only tRNS bears on the samples.
            png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
            png_read_info(png_, info_);
        });
        const int colour = png_get_color_type(png_, info_);
        const bool has_alpha =
            (colour & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
        const PictureInfo info{
            png_get_image_width(png_, info_), png_get_image_height(png_, info_),
            ((colour & PNG_COLOR_MASK_COLOR) != 0 ? 3U : 1U) + (has_alpha ? 1 : 0),
            png_get_bit_depth(png_, info_) == 16 ? uint16_t{UINT16_MAX} : uint16_t{UINT8_MAX}};
        constexpr uint64_t best_compression = 1032;
        if (png_get_rowbytes(png_, info_) * info.height / best_compression > file_.size()) {
            fail(file_.damaged(fmt::format("is too short for its {} by {} pixels", info.width, info.height))
                     .help("copy or save the file again"));
        }
        return info;
    }

    HostArray read_samples(const PictureInfo& wanted) {
        HostArray samples = HostArray::allocate(wanted.layout());
        const uint64_t row_bytes = samples.layout.bytes() / wanted.height;
        attempt([&] {
            png_set_expand(png_);
            png_set_swap(png_);
            const int passes = png_set_interlace_handling(png_);
            png_read_update_info(png_, info_);
            if (png_get_rowbytes(png_, info_) != row_bytes ||
                png_get_image_height(png_, info_) != wanted.height) {
                png_error(png_, "it changed while it was read");
            }
            for (uint64_t row = 0; row < passes * wanted.height; ++row) {
                png_read_row(png_,
                             reinterpret_cast<png_bytep>(samples.data() + row % wanted.height * row_bytes),
                             nullptr);
            }
            png_read_end(png_, nullptr);
        });
        return samples;
    }

private:
    static void read_bytes(png_structp png, png_bytep out, size_t count) {
        auto& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
        try {
            reader.file_.read(reader.offset_, {reinterpret_cast<std::byte*>(out), count});
            reader.offset_ += count;
            return;
        } catch (const Failure& failure) {
            reader.problem_ = failure.what();
        }
        png_longjmp(png, 1);
    }

    template <typename Calls>
    void attempt(const Calls& calls) {
        if (survives_libpng(png_, calls)) return;
        fail(file_.damaged("is a damaged PNG file: " + problem_).help("copy or save the file again"));
    }

    const InputFile& file_;
    uint64_t offset_ = 0;
    std::string problem_;
    png_structp png_;
    png_infop info_;
};

void write_png_rows(png_structp png, png_infop info, const HostArray& samples) {
    constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                      PNG_COLOR_TYPE_RGB_ALPHA};
    const Shape& shape = samples.layout.shape;
    png_set_IHDR(png, info, shape[1], shape[0], static_cast<int>(8 * samples.layout.type->size),
                 colour_types[shape[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    // Frames are saved in loops, where the defaults would take several times as long.
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_strategy(png, Z_RLE);
    png_set_filter(png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_SUB);
    png_write_info(png, info);
    png_set_swap(png);
    for (uint64_t row = 0; row < shape[0]; ++row) {
        png_write_row(png, reinterpret_cast<png_const_bytep>(samples.element(row * shape[1] * shape[2])));
    }
    png_write_end(png, nullptr);
}

PictureInfo read_png_info(const InputFile& file) {
    check_png_is_whole(file);
    return PngReader(file).read_info();
}

HostArray decode_png(const InputFile& file, const PictureInfo& wanted) {
    PngReader reader(file);
    reader.read_info();
    return reader.read_samples(wanted);
}

}  // namespace

const PictureDecoder png_decoder{read_png_info, decode_png};

std::string encode_png(const HostArray& samples) {
    std::string problem;
    std::string bytes;
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &problem, keep_png_error, ignore_png_warning);
    png_infop info = png_create_info_struct(png);
    const auto append = [](png_structp writer, png_bytep data, size_t count) {
        static_cast<std::string*>(png_get_io_ptr(writer))->append(reinterpret_cast<const char*>(data), count);
    };
    const bool done = info != nullptr && survives_libpng(png, [&] {
                          png_set_write_fn(png, &bytes, append, [](png_structp) {});
                          write_png_rows(png, info, samples);
                      });
    png_destroy_write_struct(&png, &info);
    // The size was checked beforehand, which leaves only memory to go wrong.
    if (!done) throw std::bad_alloc();
    return bytes;
}

}  // namespace clpipe
