// PGM and PPM files: three numbers after the magic word, and then the samples as text or as bytes.
// No library fits here. stb reads no text and misses a cut, libjpeg-turbo keeps only 8 bits, and libnetpbm
// has parts under the GPL.

#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "base/words.hpp"
#include "formats/numbers/number_text.hpp"
#include "formats/picture/picture.hpp"

namespace clpipe {
namespace {

class NetpbmReader {
public:
    explicit NetpbmReader(const InputFile& file) : file_(file), text_(file), at_(text_.start()) {
        const std::string_view magic = header_word();
        is_plain_ = magic == "P2" || magic == "P3";
        if (!is_plain_ && magic != "P5" && magic != "P6") fail(not_a_picture(file, "PGM or PPM"));
        constexpr uint64_t longest_side = 1 << 30;
        info.channels = magic == "P3" || magic == "P6" ? 3 : 1;
        info.width = header_number("width", longest_side);
        info.height = header_number("height", longest_side);
        info.white = static_cast<uint16_t>(header_number("greatest value", UINT16_MAX));
    }

    /// With a null `out`, it only checks them.
    void read_samples(std::byte* out) { is_plain_ ? read_text(out) : read_bytes(out); }

    PictureInfo info;

private:
    /// Here a comment may follow a word with no blank between.
    std::string_view header_word() {
        const std::string_view word = text_.next_word(at_);
        const size_t length = std::min(word.find('#'), word.size());
        at_ -= word.size() - length;
        return word.substr(0, length);
    }

    uint64_t header_number(std::string_view what, uint64_t most) {
        const std::string_view word = header_word();
        if (!word.empty()) return number(word, what, 1, most);
        fail(file_
                 .damaged(
                     fmt::format("is cut short: it ends after {} bytes, before its {}", file_.size(), what))
                 .help("copy or save the file again"));
    }

    uint64_t number(std::string_view word, std::string_view what, uint64_t least, uint64_t most) const {
        uint64_t value = 0;
        const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), value);
        if (problem == std::errc() && end == word.data() + word.size() && value >= least && value <= most)
            return value;
        fail(file_.damaged(fmt::format("has a {} that is no whole number from {} to {}", what, least, most))
                 .note("it is here", text_.span_of(word)));
    }

    void store_sample(std::byte* out, uint64_t index, uint64_t value) const {
        if (info.white > UINT8_MAX) out[2 * index + 1] = static_cast<std::byte>(value >> 8);
        out[info.white > UINT8_MAX ? 2 * index : index] = static_cast<std::byte>(value);
    }

    void read_text(std::byte* out) {
        const uint64_t wanted = info.layout().count();
        uint64_t found = 0;
        for (auto word = text_.next_word(at_); !word.empty(); word = text_.next_word(at_), ++found) {
            const uint64_t value = number(word, "sample", 0, info.white);
            if (out != nullptr && found < wanted) store_sample(out, found, value);
        }
        if (found != wanted) fail_with_counts(found, wanted, "sample");
    }

    void read_bytes(std::byte* out) {
        const uint64_t wanted = info.layout().bytes();
        // One blank ends the header. A file written as text on Windows has two, and then one byte too many.
        std::string_view bytes = text_.all().substr(at_);
        const bool has_crlf = bytes.starts_with("\r\n") && bytes.size() == wanted + 2;
        bytes.remove_prefix(has_crlf ? 2 : std::min<size_t>(bytes.size(), 1));
        if (bytes.size() < wanted) fail_with_counts(bytes.size(), wanted, "byte");
        // A line ending or another picture may follow.
        const std::string_view rest = bytes.substr(wanted);
        if (!rest.empty() && rest != "\n" && rest != "\r\n" && !rest.starts_with("P5") &&
            !rest.starts_with("P6"))
            fail_with_counts(bytes.size(), wanted, "byte");
        if (info.white == UINT8_MAX) {
            if (out != nullptr) std::memcpy(out, bytes.data(), wanted);
            return;
        }
        const auto byte = [&](uint64_t at) -> uint64_t { return static_cast<uint8_t>(bytes[at]); };
        for (uint64_t i = 0, count = info.layout().count(); i < count; ++i) {
            const uint64_t value = info.white > UINT8_MAX ? byte(2 * i) << 8 | byte(2 * i + 1) : byte(i);
            if (value > info.white) {
                fail(file_.damaged(fmt::format(
                    "has the sample {} at pixel {}, but its greatest value is {}", value,
                    to_string(unflatten(i / info.channels, {info.height, info.width})), info.white)));
            }
            if (out != nullptr) store_sample(out, i, value);
        }
    }

    [[noreturn]] void fail_with_counts(uint64_t found, uint64_t wanted, std::string_view unit) const {
        fail(file_
                 .damaged(fmt::format("is {}: it has {} after its header, but {} by {} pixels take {}",
                                      found < wanted ? "cut short" : "too long", counted(found, unit),
                                      info.width, info.height, wanted))
                 .help("check the size in its header, or copy or save the file again"));
    }

    const InputFile& file_;
    NumberText text_;
    uint64_t at_;
    bool is_plain_ = false;
};

PictureInfo read_netpbm_info(const InputFile& file) {
    NetpbmReader reader(file);
    reader.read_samples(nullptr);
    return reader.info;
}

HostArray decode_netpbm(const InputFile& file, const PictureInfo& info) {
    NetpbmReader reader(file);
    if (reader.info != info) fail(file.damaged("changed while it was read"));
    HostArray samples = HostArray::allocate(info.layout());
    reader.read_samples(samples.data());
    return samples;
}

}  // namespace

const PictureDecoder netpbm_decoder{read_netpbm_info, decode_netpbm};

std::string encode_netpbm(const HostArray& samples) {
    const Shape& shape = samples.layout.shape;
    const uint64_t size = samples.layout.type->size;
    const uint64_t channels = shape[2] >= 3 ? 3 : 1;
    std::string file = fmt::format("P{}\n{} {}\n{}\n", channels == 3 ? 6 : 5, shape[1], shape[0],
                                   size == 1 ? UINT8_MAX : UINT16_MAX);
    for (uint64_t pixel = 0; pixel < shape[0] * shape[1]; ++pixel) {
        for (uint64_t channel = 0; channel < channels; ++channel) {
            const std::byte* sample = samples.element(pixel * shape[2] + channel);
            for (uint64_t at = size; at-- > 0;) file += static_cast<char>(sample[at]);
        }
    }
    return file;
}

}  // namespace clpipe
