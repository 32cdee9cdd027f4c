#include "device/clinfo.hpp"

#include <CL/cl.h>
#include <fmt/format.h>

#include <charconv>
#include <map>

#include "base/diagnostic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

/// "[NV/0]  CL_DEVICE_LOCAL_MEM_SIZE  49152"; the part in brackets may be absent.
struct ClinfoLine {
    std::string_view key;
    std::string_view value;
};

ClinfoLine split_clinfo_line(std::string_view line) {
    line = trimmed(line);
    if (line.starts_with('[')) line = trimmed(line.substr(line.find(']') + 1));
    const size_t gap = std::min(line.find_first_of(" \t:"), line.size());
    return {line.substr(0, gap), trimmed(line.substr(std::min(gap + 1, line.size())))};
}

const PropertyQuery* property_for(std::string_view key) {
    // Its name before OpenCL 2.0.
    if (key == "CL_DEVICE_QUEUE_PROPERTIES") return find_property("queue_on_host_properties");
    if (key.starts_with("CL_DEVICE_")) return find_property(lower_case(key.substr(10)));
    return key.starts_with("CL_") ? find_property(lower_case(key.substr(3))) : nullptr;
}

std::optional<uint64_t> plain_number(std::string_view text) {
    const bool hexadecimal = text.starts_with("0x");
    if (hexadecimal) text.remove_prefix(2);
    uint64_t number = 0;
    const auto [end, problem] =
        std::from_chars(text.data(), text.data() + text.size(), number, hexadecimal ? 16 : 10);
    if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return number;
}

/// "CL_FP_DENORM | CL_FP_FMA"
std::optional<uint64_t> named_bits(std::string_view text) {
    static const std::map<std::string_view, uint64_t> constants{
        {"CL_NONE", CL_NONE},
        {"CL_LOCAL", CL_LOCAL},
        {"CL_GLOBAL", CL_GLOBAL},
        {"CL_READ_ONLY_CACHE", CL_READ_ONLY_CACHE},
        {"CL_READ_WRITE_CACHE", CL_READ_WRITE_CACHE},
        {"CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
        {"CL_QUEUE_PROFILING_ENABLE", CL_QUEUE_PROFILING_ENABLE},
        {"CL_FP_DENORM", CL_FP_DENORM},
        {"CL_FP_INF_NAN", CL_FP_INF_NAN},
        {"CL_FP_ROUND_TO_NEAREST", CL_FP_ROUND_TO_NEAREST},
        {"CL_FP_ROUND_TO_ZERO", CL_FP_ROUND_TO_ZERO},
        {"CL_FP_ROUND_TO_INF", CL_FP_ROUND_TO_INF},
        {"CL_FP_FMA", CL_FP_FMA},
        {"CL_FP_SOFT_FLOAT", CL_FP_SOFT_FLOAT},
        {"CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT", CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
    };
    uint64_t bits = 0;
    for (const std::string_view name : split(text, '|')) {
        if (const auto found = constants.find(trimmed(name)); found != constants.end()) bits |= found->second;
    }
    return text.starts_with("CL_") ? std::optional(bits) : std::nullopt;
}

std::optional<Property> number_list(std::string_view text) {
    std::vector<uint64_t> numbers;
    for (const std::string_view word : split(text, ' ')) {
        if (word.empty()) continue;
        const auto number = plain_number(word);
        if (!number) return std::nullopt;
        numbers.push_back(*number);
    }
    return numbers;
}

std::optional<Property> device_type_in(std::string_view text) {
    for (const char* type : {"gpu", "cpu", "accelerator", "custom"}) {
        if (lower_case(text).find(type) != std::string::npos) return std::string(type);
    }
    return std::nullopt;
}

/// "OpenCL C:0x402000 OpenCL C:0xc00000" gives "1.2 3.0", and "name:0xc00000" gives "name".
std::string named_versions_in(std::string_view text) {
    std::vector<std::string> words;
    for (const std::string_view word : split(text, ' ')) {
        const size_t colon = word.find(':');
        if (colon == std::string_view::npos) continue;
        const uint64_t version = plain_number(word.substr(colon + 1)).value_or(0);
        words.push_back(word.starts_with("C:")
                            ? fmt::format("{}.{}", CL_VERSION_MAJOR(version), CL_VERSION_MINOR(version))
                            : std::string(word.substr(0, colon)));
    }
    return fmt::format("{}", fmt::join(words, " "));
}

std::optional<Property> clinfo_value(PropertyQuery::Kind kind, std::string_view text) {
    using Kind = PropertyQuery::Kind;
    switch (kind) {
        case Kind::text: return std::string(text);
        case Kind::named_versions: return named_versions_in(text);
        case Kind::device_type: return device_type_in(text);
        case Kind::sizes: return number_list(text);
        case Kind::flag:
            if (text != "CL_TRUE" && text != "CL_FALSE") return std::nullopt;
            return text == "CL_TRUE";
        default:
            if (const auto number = plain_number(text)) return *number;
            if (const auto bits = named_bits(text)) return *bits;
            return std::nullopt;
    }
}

/// clinfo leaves the value out, or writes "<where: error -30>" or "(n/a)", when a driver refuses.
bool is_unanswered(const PropertyQuery& query, std::string_view value) {
    return value.starts_with('<') || value.starts_with('(') ||
           (value.empty() && query.kind != PropertyQuery::Kind::text &&
            query.kind != PropertyQuery::Kind::named_versions);
}

class ClinfoReader {
public:
    explicit ClinfoReader(SourcePtr file) : file_(std::move(file)) {}

    std::vector<DeviceProfile> read() {
        for (const std::string_view text : split(file_->text(), '\n')) {
            const ClinfoLine line = split_clinfo_line(text);
            const PropertyQuery* query = property_for(line.key);
            if (query != nullptr && !is_unanswered(*query, line.value)) take(*query, line);
        }
        return std::move(devices_);
    }

private:
    void take(const PropertyQuery& query, const ClinfoLine& line) {
        const std::string value(line.value);
        if (query.name == "platform_name") {
            platform_ = value;
        } else if (query.name == "platform_version") {
            platform_versions_[platform_] = value;
        } else if (query.name == "name") {
            begin_device(value);
        } else if (!devices_.empty()) {
            const auto property = clinfo_value(query.kind, value);
            if (!property) fail_unreadable(line);
            devices_.back().properties[std::string(query.name)] = *property;
        }
    }

    void begin_device(const std::string& name) {
        DeviceProfile& device = devices_.emplace_back();
        device.name = name;
        device.properties["name"] = name;
        if (!platform_.empty()) device.properties["platform_name"] = platform_;
        if (platform_versions_.contains(platform_))
            device.properties["platform_version"] = platform_versions_[platform_];
    }

    [[noreturn]] void fail_unreadable(const ClinfoLine& line) const {
        const Span place{file_, static_cast<uint32_t>(line.value.data() - file_->text().data()),
                         static_cast<uint32_t>(line.value.size())};
        fail(error("invalid-profile", place, fmt::format("'{}' is not a value of {}", line.value, line.key))
                 .help("use the output of `clinfo --raw` unchanged, or delete this line to leave the limit "
                       "unchecked"));
    }

    SourcePtr file_;
    std::vector<DeviceProfile> devices_;
    std::string platform_;
    /// Versions come in the list of platforms at the top, and names again before each one's devices.
    std::map<std::string, std::string> platform_versions_;
};

std::string why_no_device(const std::string& text) {
    if (text.find("Number of platforms") != std::string::npos ||
        text.find("Device Name") != std::string::npos) {
        return "is the output of clinfo without --raw, whose wording differs between versions";
    }
    if (text.find("#PLATFORMS") != std::string::npos) return "lists no device";
    return "is neither a JSON profile nor the output of `clinfo --raw`";
}

}  // namespace

std::vector<DeviceProfile> parse_clinfo(const SourcePtr& file) {
    std::vector<DeviceProfile> devices = ClinfoReader(file).read();
    if (devices.empty()) {
        fail(error("invalid-profile", {}, fmt::format("'{}' {}", file->name(), why_no_device(file->text())))
                 .help("on the machine with the device, run `clinfo --raw > device.txt`"));
    }
    return devices;
}

}  // namespace clpipe
