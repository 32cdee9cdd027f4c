#include "opencl/driver/answers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/words.hpp"

namespace clpipe {
namespace {

template <typename Item>
std::vector<Item> items_of(const std::string& bytes) {
    std::vector<Item> items(bytes.size() / sizeof(Item));
    std::copy_n(bytes.data(), items.size() * sizeof(Item), reinterpret_cast<char*>(items.data()));
    return items;
}

/// Of either width.
uint64_t answered_number(std::string bytes) {
    if (bytes.size() == sizeof(cl_uint)) return items_of<cl_uint>(bytes)[0];
    bytes.resize(sizeof(cl_ulong));
    return items_of<cl_ulong>(bytes)[0];
}

std::string answered_text(const std::string& bytes) {
    return bytes.substr(0, bytes.find('\0'));
}

std::string device_type_name(uint64_t type) {
    if ((type & CL_DEVICE_TYPE_CPU) != 0) return "cpu";
    if ((type & CL_DEVICE_TYPE_GPU) != 0) return "gpu";
    return (type & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? "accelerator" : "custom";
}

std::string named_version_words(const std::vector<cl_name_version>& items, cl_device_info code) {
    std::vector<std::string> words;
    words.reserve(items.size());
    for (const cl_name_version& item : items) {
        words.push_back(
            code == CL_DEVICE_OPENCL_C_ALL_VERSIONS
                ? fmt::format("{}.{}", CL_VERSION_MAJOR(item.version), CL_VERSION_MINOR(item.version))
                : std::string(item.name, strnlen(item.name, sizeof item.name)));
    }
    return fmt::format("{}", fmt::join(words, " "));
}

Property property_of(const std::string& bytes, const PropertyQuery& query) {
    using Kind = PropertyQuery::Kind;
    switch (query.kind) {
        case Kind::uint32:
        case Kind::uint64:
        case Kind::size: break;
        case Kind::flag: return answered_number(bytes) != 0;
        case Kind::device_type: return device_type_name(answered_number(bytes));
        case Kind::sizes: {
            const std::vector<size_t> sizes = items_of<size_t>(bytes);
            return std::vector<uint64_t>(sizes.begin(), sizes.end());
        }
        case Kind::text: return std::string(trimmed(answered_text(bytes)));
        case Kind::named_versions: return named_version_words(items_of<cl_name_version>(bytes), query.code);
    }
    return answered_number(bytes);
}

}  // namespace

DeviceProfile profile_from_answers(const AskDevice& ask) {
    DeviceProfile profile;
    profile.name = trimmed(answered_text(ask(CL_DEVICE_NAME).value_or("")));
    profile.properties["platform_name"] = answered_text(ask(CL_PLATFORM_NAME).value_or(""));
    profile.properties["platform_version"] = answered_text(ask(CL_PLATFORM_VERSION).value_or(""));
    for (const PropertyQuery& query : property_queries()) {
        if (query.code == 0) continue;
        if (const auto bytes = ask(query.code))
            profile.properties.emplace(query.name, property_of(*bytes, query));
    }
    return profile;
}

std::vector<SupportedFormats> formats_from_answers(const DeviceProfile& device, const AskFormats& ask) {
    std::vector<SupportedFormats> all;
    if (device.flag("image_support") != true) return all;
    const auto add = [&](ImageKind kind, Access access, cl_mem_flags flags) {
        all.push_back({kind, access, {}});
        for (const cl_image_format& listed : ask(image_object_type(kind), flags)) {
            if (const auto format = image_format_of(listed)) all.back().formats.push_back(*format);
        }
    };
    for (const ImageKind kind : all_image_kinds) {
        add(kind, Access::read_only, CL_MEM_READ_ONLY);
        add(kind, Access::write_only, CL_MEM_WRITE_ONLY);
        if (device.number("max_read_write_image_args").value_or(0) > 0)
            add(kind, Access::read_write, CL_MEM_KERNEL_READ_AND_WRITE);
    }
    return all;
}

cl_mem_object_type image_object_type(ImageKind kind) {
    return std::array<cl_mem_object_type, 6>{CL_MEM_OBJECT_IMAGE1D,       CL_MEM_OBJECT_IMAGE2D,
                                             CL_MEM_OBJECT_IMAGE3D,       CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                             CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE1D_BUFFER}
        [static_cast<size_t>(kind)];
}

std::optional<ImageKind> image_kind_of(cl_mem_object_type type) {
    const auto* const kind = std::ranges::find(all_image_kinds, type, image_object_type);
    return kind != all_image_kinds.end() ? std::optional(*kind) : std::nullopt;
}

std::optional<ImageFormat> image_format_of(const cl_image_format& format) {
    const auto orders = channel_orders();
    const auto types = channel_types();
    const auto order = std::ranges::find(orders, format.image_channel_order, &ChannelOrder::code);
    const auto type = std::ranges::find(types, format.image_channel_data_type, &ChannelType::code);
    if (order == orders.end() || type == types.end()) return std::nullopt;
    return ImageFormat{&*order, &*type};
}

}  // namespace clpipe
