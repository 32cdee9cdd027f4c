#include <fmt/core.h>

#include <array>
#include <csetjmp>
#include <cstdio>

// This needs <cstdio> first.
#include <jpeglib.h>
// Its numbering depends on the settings that jpeglib.h includes.
#include <jerror.h>

#include "formats/picture/picture.hpp"

namespace clpipe {
namespace {

class JpegReader {
public:
    explicit JpegReader(const InputFile& file) : file_(file) {
        if (file.read_text(0, 2) != "\xff\xd8") fail(not_a_picture(file, "JPEG"));
        bytes_ = file.map();
        jpeg_.err = jpeg_std_error(&errors_);
        jpeg_.client_data = this;
        errors_.error_exit = give_up;
        errors_.emit_message = judge_message;
    }
    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

    PictureInfo read_info() {
        attempt([this] {
            jpeg_create_decompress(&jpeg_);
            jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes_.get()), file_.size());
            jpeg_read_header(&jpeg_, TRUE);
        });
        if (jpeg_.out_color_space != JCS_GRAYSCALE && jpeg_.out_color_space != JCS_RGB) {
            fail(error("file-format", file_.span(),
                       fmt::format("{} is in CMYK, or other colours that are neither grey nor RGB",
                                   file_.name()))
                     .help("save it in RGB"));
        }
        return {jpeg_.image_width, jpeg_.image_height, static_cast<unsigned>(jpeg_.num_components)};
    }

    /// Compressed pixels never hold this marker, so its absence shows a cut without decoding them.
    bool has_end_marker() const {
        const std::string_view rest(reinterpret_cast<const char*>(jpeg_.src->next_input_byte),
                                    jpeg_.src->bytes_in_buffer);
        return rest.rfind("\xff\xd9") != std::string_view::npos;
    }

    HostArray read_samples(const PictureInfo& info) {
        HostArray samples = HostArray::allocate(info.layout());
        attempt([&] {
            jpeg_start_decompress(&jpeg_);
            while (jpeg_.output_scanline < info.height) {
                auto* row = reinterpret_cast<JSAMPROW>(
                    samples.element(jpeg_.output_scanline * info.width * info.channels));
                jpeg_read_scanlines(&jpeg_, &row, 1);
            }
            jpeg_finish_decompress(&jpeg_);
        });
        return samples;
    }

private:
    [[noreturn]] static void give_up(j_common_ptr jpeg) {
        std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->on_error_, 1);
    }

    /// libjpeg only warns of missing or corrupt data, and makes up the pixels.
    static void judge_message(j_common_ptr jpeg, int level) {
        const int code = jpeg->err->msg_code;
        if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL) give_up(jpeg);
    }

    /// An error is a long jump, so `calls` holds nothing with a destructor.
    template <typename Calls>
    void attempt(const Calls& calls) {
        if (setjmp(on_error_) == 0) return calls();
        fail(file_.damaged(problem()).help("copy or save the file again"));
    }

    std::string problem() {
        const std::string rows = jpeg_.output_height == 0
                                     ? ""
                                     : fmt::format(", with {} of its {} rows complete", jpeg_.output_scanline,
                                                   jpeg_.output_height);
        if (errors_.msg_code == JWRN_JPEG_EOF)
            return fmt::format("is cut short: it ends after {} bytes{}", file_.size(), rows);
        std::array<char, JMSG_LENGTH_MAX> message{};
        errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
        return fmt::format("is a damaged JPEG file{}: {}", rows, message.data());
    }

    const InputFile& file_;
    std::shared_ptr<const std::byte> bytes_;
    jpeg_decompress_struct jpeg_{};
    jpeg_error_mgr errors_{};
    std::jmp_buf on_error_{};
};

PictureInfo read_jpeg_info(const InputFile& file) {
    JpegReader reader(file);
    const PictureInfo info = reader.read_info();
    // This fails, and says how far it got.
    if (!reader.has_end_marker()) reader.read_samples(info);
    return info;
}

HostArray decode_jpeg(const InputFile& file, const PictureInfo& info) {
    JpegReader reader(file);
    if (reader.read_info() != info) fail(file.damaged("changed while it was read"));
    return reader.read_samples(info);
}

}  // namespace

const PictureDecoder jpeg_decoder{read_jpeg_info, decode_jpeg};

}  // namespace clpipe
