#include "formats/data_file.hpp"

#include <array>

#include "support/scratch.hpp"

namespace {

using namespace clpipe;

Type fuzzed_type(uint8_t choice) {
    const Type body = struct_type({"Body"}, {{"id", builtin_type("int")}, {"pos", builtin_type("float3")}});
    const std::array<Type, 8> types{nullptr,
                                    builtin_type("float"),
                                    builtin_type("uchar"),
                                    builtin_type("ulong"),
                                    builtin_type("half2"),
                                    builtin_type("uchar4"),
                                    builtin_type("double3"),
                                    body};
    return types[choice % types.size()];
}

void read_all(const DataFile& file, const DataTarget& target, std::optional<uint64_t> offset) {
    constexpr uint64_t most_bytes = 1 << 20;
    // Empty buffers are refused before their files are opened.
    if (target.layout.count() == 0 || target.layout.bytes() > most_bytes) return;
    produce_all(*open_file(file, target, offset), HostArray::allocate(target.layout));
}

}  // namespace

// The last byte picks the element type, and from 128 on `format: numbers`. The rest is a .npy file or a
// picture if it starts as one, and else text, so any such file with one byte added is a seed.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const test::Scratch scratch;
    if (size == 0) return 0;
    const std::string bytes(data, data + size - 1);
    const char* extension = bytes.starts_with("\x93N")      ? ".npy"
                            : bytes.starts_with("\x89P")    ? ".png"
                            : bytes.starts_with("\xff\xd8") ? ".jpg"
                            : bytes.starts_with("P")        ? ".pgm"
                                                            : ".csv";
    const bool is_stream = data[size - 1] >= 128;
    const DataFile file{scratch.write(std::string("input") + extension, bytes),
                        is_stream ? std::optional(FileFormat::numbers) : std::nullopt};
    const Type type = fuzzed_type(data[size - 1]);
    Diagnostics diagnostics;
    diagnostics.attempt([&] { read_all(file, {buffer_layout_of(file, type)}, {}); });
    diagnostics.attempt([&] { read_all(file, {{type ? type : builtin_type("int"), {2}}}, 1); });
    diagnostics.attempt([&] {
        const ImageInfo image =
            image_info_of(file, type ? find_channel_order("bgra") : nullptr, find_channel_type("float"));
        read_all(file, {image.layout(), "", image.format}, {});
    });
    return 0;
}
