#include "capture/data_writer.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/data_file.hpp"
#include "types/convert.hpp"

namespace clpipe::capture {
namespace {

std::string number_text(Scalar scalar, const char* bytes) {
    const auto* start = reinterpret_cast<const std::byte*>(bytes);
    const Value value = load(scalar, start);
    const auto* real = std::get_if<double>(&value.data);
    if (real != nullptr && std::isnan(*real) && scalar != Scalar::f16) {
        const Scalar bits = scalar == Scalar::f32 ? Scalar::u32 : Scalar::u64;
        return fmt::format("as_{}({}({}))", name_of(scalar), name_of(bits), to_string(load(bits, start)));
    }
    const std::string text = to_string(value);
    return text == "-0" ? "-0.0" : text;
}

bool is_picture_of(const DeclaredMemory& memory, const Shape& shape) {
    const std::optional<ImageInfo>& image = memory.memory->image;
    if (!image || image->kind != ImageKind::image2d || shape != memory.layout.shape ||
        image->format.type->name != "unorm_int8")
        return false;
    return image->format.order->name == "r" || image->format.order->name == "rgba" ||
           image->format.order->name == "bgra";
}

}  // namespace

YamlOutput value_yaml(const Type& type, const char* bytes, DraftStep& step) {
    if (type->kind == TypeInfo::Kind::scalar) return step.number(number_text(type->scalar, bytes));
    YamlOutput yaml = type->kind == TypeInfo::Kind::record ? YamlOutput::mapping() : YamlOutput::list();
    for (const Member& part : parts_of({type})) {
        yaml.children.push_back(value_yaml(part.type, bytes + part.offset, step));
        if (type->kind == TypeInfo::Kind::record) yaml.keys.push_back(part.name());
    }
    return yaml;
}

YamlOutput pattern_yaml(const Type& type, std::string_view pattern, DraftStep& step) {
    if (pattern.find_first_not_of('\0') == std::string_view::npos) return step.number(0);
    std::string bytes(pattern);
    while (bytes.size() % type->size != 0) bytes += pattern;
    const Type unit = type->kind == TypeInfo::Kind::vector && type->count != 3 ? type->element : type;
    if (unit->kind == TypeInfo::Kind::scalar &&
        std::equal(bytes.begin() + unit->size, bytes.end(), bytes.begin()))
        return value_yaml(unit, bytes.data(), step);
    YamlOutput values = YamlOutput::list();
    for (size_t at = 0; at < bytes.size(); at += unit->size)
        values.children.push_back(value_yaml(unit, &bytes[at], step));
    return YamlOutput::mapping({{"repeat", values}});
}

DataWriter::Saved DataWriter::input(const DeclaredMemory& target, const Shape& shape, std::string_view bytes,
                                    bool is_leftover) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    const std::string key =
        fmt::format("{} {} {} {}", hash.high64, hash.low64, to_string(ArrayLayout{target.layout.type, shape}),
                    is_picture_of(target, shape) ? target.memory->image->format.order->name : "");
    const auto known = inputs_.find(key);
    return known != inputs_.end()
               ? known->second
               : inputs_[key] = save(is_leftover ? "leftovers/" : "inputs/", target, shape, bytes);
}

DataWriter::Saved DataWriter::save(const char* subfolder, const DeclaredMemory& memory, const Shape& shape,
                                   std::string_view bytes) {
    const std::string stem = subfolder + memory.name + "-";
    const bool is_picture = is_picture_of(memory, shape);
    Saved saved{stem, counts_[stem]++, is_picture ? ".png" : ".npy"};
    // The array does not own the bytes, and nothing writes through it.
    const std::shared_ptr<std::byte> storage(std::shared_ptr<void>(),
                                             reinterpret_cast<std::byte*>(const_cast<char*>(bytes.data())));
    save_array({folder_ / fmt::format("{}{}{}", stem, saved.number, saved.extension)},
               {{memory.layout.type, shape}, storage},
               is_picture ? std::optional(memory.memory->image->format) : std::nullopt);
    return saved;
}

}  // namespace clpipe::capture
