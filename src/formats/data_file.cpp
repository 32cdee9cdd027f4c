#include "formats/data_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <sstream>

#include "base/words.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/formats.hpp"

namespace clpipe {
namespace {

const ChannelType* usual_channel_type(Scalar scalar) {
    // In the order of `Scalar`. Images have no 64-bit channels.
    constexpr std::array names{"signed_int8",  "unorm_int8",     "signed_int16", "unorm_int16",
                               "signed_int32", "unsigned_int32", "signed_int32", "unsigned_int32",
                               "half_float",   "float",          "float"};
    return find_channel_type(names[static_cast<size_t>(scalar)]);
}

const ChannelOrder* usual_channel_order(const Shape& shape, bool picture) {
    const uint64_t channels = shape.size() >= 3 && shape.back() <= 4 ? shape.back() : 1;
    // Every device with images has rgba, but not every one has a two-channel order.
    return find_channel_order(channels <= 1 ? "r" : channels == 2 && !picture ? "rg" : "rgba");
}

const Codec& codec_of(const DataFile& file) {
    const FileFormat format = format_of(file);
    if (file.skip && format != FileFormat::raw) {
        fail(error("file-format", file.span,
                   fmt::format("`skip` counts the bytes of a raw file, but '{}' is not read as one",
                               file.path.string()))
                 .help("use `offset`, which counts elements or numbers, or set `format: raw`"));
    }
    if (is_table(format)) return table_codec;
    if (is_picture(format)) return picture_codec;
    return format == FileFormat::npy ? npy_codec : format == FileFormat::numbers ? numbers_codec : raw_codec;
}

std::optional<FileFormat> format_by_extension(const Path& path) {
    const std::string extension = lower_case(path.extension().string());
    if (extension == ".npy") return FileFormat::npy;
    if (extension == ".png") return FileFormat::png;
    if (extension == ".pgm") return FileFormat::pgm;
    if (extension == ".ppm") return FileFormat::ppm;
    if (extension == ".jpg" || extension == ".jpeg") return FileFormat::jpg;
    if (extension == ".csv") return FileFormat::csv;
    if (extension == ".tsv") return FileFormat::tsv;
    if (extension == ".txt") return FileFormat::txt;
    return std::nullopt;
}

/// Such a name may stand for a picture, or for raw bytes with or without its header.
bool is_named_netpbm(const DataFile& file) {
    const std::optional<FileFormat> named = format_by_extension(file.path);
    return !file.format && (named == FileFormat::pgm || named == FileFormat::ppm);
}

/// A picture that is loaded whole into flat bytes is meant as bytes, header and all.
bool holds_netpbm(const InputFile& file, const ArrayLayout& target) {
    const std::string start = file.read_text(0, 3);
    const bool has_magic =
        start.size() == 3 && start[0] == 'P' && start[1] >= '2' && start[1] <= '6' && start[2] <= '#';
    return has_magic && (file.size() != target.bytes() || target.shape.size() > 1 || target.type->size > 1);
}

Diagnostic cannot_save(const DataFile& file, const std::string& reason) {
    return error("cannot-save", file.span,
                 fmt::format("cannot save to '{}': {}", file.path.string(), reason));
}

void check_header(const DataFile& file) {
    if (!file.header || (format_of(file) != FileFormat::npy && !is_picture(format_of(file)))) return;
    fail(cannot_save(file, "its format has a header of its own, so it takes no `header`")
             .help("leave it out, or save a text table or raw bytes"));
}

}  // namespace

char separator_of(const DataFile& file) {
    const FileFormat format = format_of(file);
    return format == FileFormat::tsv                                    ? '\t'
           : format == FileFormat::txt || format == FileFormat::numbers ? ' '
                                                                        : ',';
}

FileFormat format_of(const DataFile& file) {
    const std::optional<FileFormat> named = format_by_extension(file.path);
    if (file.format == FileFormat::table) return named && is_table(*named) ? *named : FileFormat::csv;
    if (is_named_netpbm(file) && file.skip) return FileFormat::raw;
    if (file.format || named) return file.format ? *file.format : *named;
    const std::string extension = lower_case(file.path.extension().string());
    // Nobody who writes one of these means raw bytes.
    for (const char* other : {".gif", ".webp", ".tif", ".tiff", ".exr", ".npz", ".xlsx"}) {
        if (extension != other) continue;
        fail(error("file-format", file.span, fmt::format("clpipe does not read or write {} files", extension))
                 .help("use .png, .npy or .csv, or `format: raw` for the bytes as they are"));
    }
    return FileFormat::raw;
}

std::optional<FileFormat> format_for_saving(const DataFile& file) {
    return is_named_netpbm(file) ? FileFormat::raw : file.format;
}

std::optional<FileFormat> format_of_golden(const DataFile& golden, const ArrayLayout& layout) {
    std::error_code absent;
    const bool is_picture =
        is_named_netpbm(golden) && exists(golden.path, absent) && holds_netpbm(InputFile(golden), layout);
    return is_picture ? format_of(golden) : format_for_saving(golden);
}

std::optional<Diagnostic> doubt_about_netpbm(const DataFile& file, const ArrayLayout& layout) {
    if (!is_named_netpbm({file.path})) return std::nullopt;
    const std::string header = file.header.value_or("");
    // Flat bytes may be a whole file, or its start. A dry run may not know the header.
    if (file.header ? header.empty() || header.find('#') != std::string::npos : layout.shape.size() == 1)
        return std::nullopt;
    std::string magic;
    uint64_t width = 0, height = 0, white = 0;
    std::istringstream(header) >> magic >> width >> height >> white;
    const uint64_t channels = magic == "P5" ? 1 : magic == "P6" ? 3 : 0;
    if (white > 0 && white <= UINT8_MAX && width * height * channels == layout.bytes()) return std::nullopt;
    const bool is_grey = format_of({file.path}) == FileFormat::pgm;
    return warning("not-a-picture", file.span,
                   fmt::format("'{}' gets the raw bytes of {}, {}", file.path.string(), to_string(layout),
                               !file.header        ? "with no header"
                               : white > UINT8_MAX ? "but a picture has the high byte of each sample first"
                                                   : "which are not what its header announces"))
        .help(fmt::format("write `format: {}` {}to save a picture, or `format: raw` if the bytes are meant",
                          is_grey ? "pgm" : "ppm", file.header ? "in place of the `header` " : ""));
}

std::optional<SignedFormat> format_by_signature(std::string_view start) {
    if (start.starts_with("\x93NUMPY")) return SignedFormat{"npy", "a NumPy file"};
    if (start.starts_with("\x89PNG\r\n")) return SignedFormat{"png", "a PNG picture"};
    if (start.starts_with("\xff\xd8\xff\xe0") || start.starts_with("\xff\xd8\xff\xe1"))
        return SignedFormat{"jpg", "a JPEG picture"};
    return std::nullopt;
}

ArrayLayout buffer_layout_of(const DataFile& file, const Type& type) {
    const Codec& codec = codec_of(file);
    const InputPtr input = std::make_shared<InputFile>(file);
    ArrayLayout layout = codec.layout(input, type);
    const bool scales_integers =
        !type && file.scale != 1 && layout.type->is_numeric() && !is_floating(layout.type->scalar);
    if (scales_integers) layout.type = numeric_type(Scalar::f32);
    return layout;
}

ImageInfo image_holding(const Name& data, const ArrayLayout& layout, ImageFormat declared,
                        std::optional<ImageKind> kind, bool picture) {
    if (layout.type->kind != TypeInfo::Kind::scalar) {
        fail(error("data-type", data.span,
                   fmt::format("{} holds structs, but an image holds numbers", data.text))
                 .help("load it into a buffer"));
    }
    ImageInfo image;
    image.format = {declared.order != nullptr ? declared.order : usual_channel_order(layout.shape, picture),
                    declared.type != nullptr ? declared.type : usual_channel_type(layout.type->scalar)};
    Shape shape = layout.shape;
    const uint64_t channels = image.format.values_per_pixel();
    const bool has_channels = shape.size() > (channels > 1 ? 1 : 2) && shape.back() == channels;
    if (picture || has_channels) shape.resize(picture ? 2 : shape.size() - 1);
    if (shape.size() > 3 || (channels > 1 && !picture && !has_channels)) {
        fail(error("wrong-shape", data.span,
                   fmt::format("{} holds {}, which is not an image of order {}", data.text, to_string(layout),
                               image.format.order->name))
                 .help(
                     fmt::format("give it 1 to 3 axes{}, or load it into a buffer",
                                 channels > 1 ? fmt::format(" and then one of {} channels", channels) : "")));
    }
    image.kind = std::array{ImageKind::image1d, ImageKind::image2d, ImageKind::image3d}[shape.size() - 1];
    if (kind && dimensions_of(*kind) == shape.size()) image.kind = *kind;
    std::copy(shape.rbegin(), shape.rend(), image.size.begin());
    return image;
}

ImageInfo image_info_of(const DataFile& file, const ChannelOrder* order, const ChannelType* type,
                        std::optional<ImageKind> kind) {
    const FileFormat format = format_of(file);
    if (format == FileFormat::raw) {
        fail(error("file-format", file.span,
                   fmt::format("'{}' is read as raw bytes, which have no size of their own",
                               file.path.string()))
                 .help("give the image a `size`, an `order` and a `type`"));
    }
    const InputPtr input = std::make_shared<InputFile>(file);
    const ArrayLayout layout = unpacked(codec_of(file).layout(input, nullptr));
    return image_holding({input->name(), input->span()}, layout, {order, type}, kind, is_picture(format));
}

std::shared_ptr<const DataSource> open_file(const DataFile& file, const DataTarget& target,
                                            std::optional<uint64_t> offset) {
    const Codec& codec = codec_of(file);
    const FileRequest request{std::make_shared<InputFile>(file), target, offset, file.scale};
    const bool means_bytes =
        is_named_netpbm(file) && (offset || (request.input->size() == target.layout.bytes() &&
                                             !holds_netpbm(*request.input, target.layout)));
    return (means_bytes ? raw_codec : codec).open(request);
}

void ArrayWriter::begin_array(const ArrayLayout& layout, double scale, std::optional<std::string> header) {
    layout_ = layout;
    file_.header = std::move(header);
    file_.scale = scale;
    start_array();
}

void ArrayWriter::write(Range elements, const std::byte* bytes) {
    if (file_.scale == 1 || scales_by_itself()) return encode(elements, bytes);
    const uint64_t size = layout_.type->size;
    const auto given = source_of([=](Range part, std::byte* out) {
        std::memcpy(out, bytes + (part.begin - elements.begin) * size, part.size() * size);
    });
    const auto scaled =
        converted({layout_, given, "the data", file_.span}, {layout_, ""}, {{}, file_.scale, true});
    const uint64_t length = std::min(4 * piece_length(size), elements.size());
    std::vector<std::byte> piece_bytes(length * size);
    for_each_piece(elements, length, [&](Range piece) {
        scaled->produce(piece, piece_bytes.data());
        encode(piece, piece_bytes.data());
    });
}

std::unique_ptr<ArrayWriter> create_file(const DataFile& file, const std::optional<ImageFormat>& image) {
    check_header(file);
    return codec_of(file).create({file, image});
}

void check_savable(const DataFile& file, const ArrayLayout& layout, bool append,
                   const std::optional<ImageFormat>& image) {
    check_header(file);
    if (append && is_picture(format_of(file))) {
        fail(cannot_save(file, "such a file holds one picture, so it cannot be appended to")
                 .help(
                     "give each frame a name of its own, as in frame_${t:04}.png, or append to a .npy file"));
    }
    if (const auto check = codec_of(file).check) check({file, image}, layout);
}

void save_array(const DataFile& file, const HostArray& array, const std::optional<ImageFormat>& image) {
    check_savable(file, array.layout, false, image);
    const std::unique_ptr<ArrayWriter> writer = create_file(file, image);
    writer->begin_array(array.layout, file.scale);
    for_each_task(array.layout,
                  [&](uint64_t, Range elements) { writer->write(elements, array.element(elements.begin)); });
    writer->commit();
}

void check_unions(const SaveRequest& request, const ArrayLayout& layout) {
    const TypeInfo* partial = partly_seen_union(*layout.type);
    if (partial == nullptr) return;
    const Field& largest =
        *std::ranges::max_element(partial->fields, {}, [](const Field& each) { return each.type->size; });
    fail(cannot_save(request.file,
                     fmt::format("only the first field of the union {} is saved, and '{}' is larger",
                                 partial->name, largest.name))
             .help("save it as raw bytes (.bin), or put the largest field first"));
}

ArrayLayout appended(const ArrayLayout& total, const ArrayLayout& next, const DataFile& file) {
    if (!total.type) return next;
    Shape shape = total.shape.empty() ? Shape{1} : total.shape;
    const Shape more = next.shape.empty() ? Shape{1} : next.shape;
    if (!same_type(*total.type, *next.type) ||
        !std::equal(shape.begin() + 1, shape.end(), more.begin() + 1, more.end())) {
        fail(cannot_save(file, fmt::format("it holds {}, which {} cannot be appended to", to_string(total),
                                           to_string(next)))
                 .help("only the first axis may differ; save other data to another file"));
    }
    shape[0] += more[0];
    return {total.type, shape};
}

}  // namespace clpipe
