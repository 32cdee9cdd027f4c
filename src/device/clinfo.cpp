
// Reads what clinfo prints, as people paste it. There are three forms, which may all be quoted, indented
// again or cut off:
//
//     [NV/0]  CL_DEVICE_LOCAL_MEM_SIZE  49152      clinfo --raw
//       Local memory size     49152 (48KiB)        clinfo
//       Local memory size:    49152                AMD's clinfo
//
// A line of the last two forms is recognised by its label alone, since its indentation may be lost. What is
// not recognised is left out of the profile, so that the rules list it as not checked.

#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "device/profile_file.hpp"

namespace clpipe {
namespace {

using Kind = PropertyQuery::Kind;

// How clinfo spells a value. Each function gives nothing for text that it does not understand.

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

/// Any other text is not from clinfo, or belongs to a longer label.
bool is_plausible(std::string_view property, std::string_view text) {
    if (property == "version" || property == "opencl_c_version") return text.starts_with("OpenCL ");
    return property != "profile" || text.ends_with("_PROFILE");
}

/// In the output of `clinfo --raw`: "49152", "CL_TRUE", "CL_FP_DENORM | CL_FP_FMA".
std::optional<Property> raw_value(Kind kind, std::string_view text) {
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
           (value.empty() && query.kind != Kind::text && query.kind != Kind::named_versions);
}

/// "16384x16384 pixels" or "4 / 2"
std::vector<uint64_t> worded_numbers(std::string_view text) {
    std::string figures = lower_case(trimmed(text.substr(0, text.find_first_of("(,"))));
    if (text.find(',') < text.find('(') && !text.ends_with("-Endian")) return {};
    for (const std::string_view unit : {" bytes", " bits", " pixels", " images", "mhz", "ns"}) {
        if (figures.ends_with(unit)) figures.resize(figures.size() - unit.size());
    }
    // AMD's clinfo writes a vendor's number as "1002h".
    if (figures.ends_with('h')) figures = "0x" + figures.substr(0, figures.size() - 1);
    if (const auto number = plain_number(figures)) return {*number};
    std::vector<uint64_t> numbers;
    for (const std::string_view part : split(figures, figures.find('/') != std::string::npos ? '/' : 'x')) {
        const auto number = plain_number(trimmed(part));
        if (!number) return {};
        numbers.push_back(*number);
    }
    return numbers;
}

/// In the default output: "49152 (48KiB)", "Yes", "1024x1024x64".
std::optional<Property> worded_value(const PropertyQuery& query, std::string_view text) {
    static const std::map<std::string_view, uint64_t> words{
        {"No", 0},
        {"Yes", 1},
        {"Big", 0},
        {"Little", 1},
        {"None", CL_NONE},
        {"Local", CL_LOCAL},
        {"Scratchpad", CL_LOCAL},
        {"Global", CL_GLOBAL},
        {"Read-Only", CL_READ_ONLY_CACHE},
        {"Read/Write", CL_READ_WRITE_CACHE},
    };
    if (is_unanswered(query, text) || !is_plausible(query.name, text)) return std::nullopt;
    if (query.kind == Kind::text || query.kind == Kind::device_type) return raw_value(query.kind, text);
    const bool may_be_word = query.kind == Kind::flag || query.name.ends_with("_type");
    const auto numbers =
        may_be_word && words.contains(text) ? std::vector{words.at(text)} : worded_numbers(text);
    if (query.kind == Kind::sizes && !numbers.empty()) return numbers;
    if (numbers.size() != 1) return std::nullopt;
    return query.kind == Kind::flag ? Property(numbers[0] != 0) : Property(numbers[0]);
}

/// A bit field, which the default output gives as a `heading` and then a line with Yes or No for each bit.
std::optional<uint64_t> listed_bits(std::string_view property, std::string_view heading,
                                    std::span<const std::string> lines) {
    if (heading == "(n/a)") return 0;
    // In the order of the lines, which is that of the bits too.
    std::vector<std::string_view> labels{"Out-of-", "Profiling"};
    if (property.ends_with("_fp_config")) {
        labels = {"Denormals",         "Infinity", "Round to nearest",   "Round to zero",
                  "Round to infinity", "IEEE754",  "Support is emulated"};
    }
    if (property == "single_fp_config") labels.emplace_back("Correctly-rounded");
    uint64_t bits = 0;
    for (size_t i = 0; i < labels.size(); ++i) {
        if (i == lines.size() || !lines[i].starts_with(labels[i])) return std::nullopt;
        if (lines[i].ends_with(" Yes")) {
            bits |= uint64_t{1} << i;
        } else if (!lines[i].ends_with(" No")) {
            return std::nullopt;
        }
    }
    return bits;
}

/// The labels that are not a property's own name in words, with the properties that their numbers give.
/// A label with no property is listed so that it is not taken for a shorter label that it begins with.
const std::map<std::string, std::string_view, std::less<>> other_labels{
    {"device extensions with version", ""},
    {"built-in kernels with version", ""},
    {"preferred work group size multiple", ""},
    {"preferred work group size multiple (device)", "preferred_work_group_size_multiple"},
    {"built-in kernels", "built_in_kernels"},
    {"max work items dimensions", "max_work_item_dimensions"},
    {"max number of sub-devices", "partition_max_sub_devices"},
    {"max sub-groups per work group", "max_num_sub_groups"},
    {"char", "preferred_vector_width_char native_vector_width_char"},
    {"short", "preferred_vector_width_short native_vector_width_short"},
    {"int", "preferred_vector_width_int native_vector_width_int"},
    {"long", "preferred_vector_width_long native_vector_width_long"},
    {"half", "preferred_vector_width_half native_vector_width_half"},
    {"float", "preferred_vector_width_float native_vector_width_float"},
    {"double", "preferred_vector_width_double native_vector_width_double"},
    {"half-precision floating-point support", "half_fp_config"},
    {"single-precision floating-point support", "single_fp_config"},
    {"double-precision floating-point support", "double_fp_config"},
    {"queue properties", "queue_on_host_properties"},
    {"queue properties (on device)", ""},
    {"device endianess", "endian_little"},
    {"global memory size", "global_mem_size"},
    {"global memory cache size", "global_mem_cache_size"},
    {"cache size", "global_mem_cache_size"},
    {"global memory cache line", "global_mem_cacheline_size"},
    {"global memory cache line size", "global_mem_cacheline_size"},
    {"cache line size", "global_mem_cacheline_size"},
    {"global memory cache type", "global_mem_cache_type"},
    {"cache type", "global_mem_cache_type"},
    {"max memory allocation", "max_mem_alloc_size"},
    {"unified memory for host and device", "host_unified_memory"},
    {"minimum alignment for any data type", "min_data_type_align_size"},
    {"minimum alignment (bytes) for any datatype", "min_data_type_align_size"},
    {"alignment of base address", "mem_base_addr_align"},
    {"alignment (bits) of base address", "mem_base_addr_align"},
    {"max size for global variable", "max_global_variable_size"},
    {"max number of samplers per kernel", "max_samplers"},
    {"max samplers within kernel", "max_samplers"},
    {"max size for 1d images from buffer", "image_max_buffer_size"},
    {"max 1d or 2d image array size", "image_max_array_size"},
    {"base address alignment for 2d image buffers", "image_base_address_alignment"},
    {"pitch alignment for 2d image buffers", "image_pitch_alignment"},
    {"max 2d image size", "image2d_max_width image2d_max_height"},
    {"max 3d image size", "image3d_max_width image3d_max_height image3d_max_depth"},
    {"max image 2d width", "image2d_max_width"},
    {"max image 2d height", "image2d_max_height"},
    {"max image 3d width", "image3d_max_width"},
    {"max image 3d height", "image3d_max_height"},
    {"max image 3d depth", "image3d_max_depth"},
    {"max number of read image args", "max_read_image_args"},
    {"max number of images read arguments", "max_read_image_args"},
    {"max number of write image args", "max_write_image_args"},
    {"max number of images write arguments", "max_write_image_args"},
    {"max number of read/write image args", "max_read_write_image_args"},
    {"max read/write image args", "max_read_write_image_args"},
    {"local memory type", "local_mem_type"},
    {"local memory size", "local_mem_size"},
    {"max number of constant args", "max_constant_args"},
    {"constant buffer size", "max_constant_buffer_size"},
    {"max size of kernel argument", "max_parameter_size"},
    {"non-uniform work-groups", "non_uniform_work_group_support"},
    {"work-group collective functions", "work_group_collective_functions_support"},
    {"sub-group independent forward progress", "sub_group_independent_forward_progress"},
    {"printf() buffer size", "printf_buffer_size"},
    {"max work items[0]", "max_work_item_sizes"},
};

/// A line of the default output, or of AMD's.
struct Entry {
    /// With spaces between; none if the line has no known label.
    std::string_view properties;
    std::string_view value;
    bool has_colon = false;
};

std::optional<std::string_view> properties_labelled(std::string label, bool has_colon) {
    if (const auto found = other_labels.find(label); found != other_labels.end()) return found->second;
    // Without the colon, "Version" or "Name" is as likely the text around the paste.
    if (!has_colon && label.find(' ') == std::string::npos) return std::nullopt;
    if (label.starts_with("device ")) label.erase(0, 7);
    std::ranges::replace(label, ' ', '_');
    const PropertyQuery* query = find_property(label);
    return query != nullptr ? std::optional(query->name) : std::nullopt;
}

/// Takes the longest label that the line begins with.
Entry entry_of(std::string_view line) {
    constexpr size_t longest_label = 48;
    for (size_t end = std::min(line.size(), longest_label); end > 0; --end) {
        if (end < line.size() && line[end] != ' ' && line[end] != ':') continue;
        const std::string_view rest = trimmed(line.substr(end));
        const bool has_colon = rest.starts_with(':');
        if (const auto properties = properties_labelled(lower_case(line.substr(0, end)), has_colon))
            return {*properties, trimmed(rest.substr(has_colon ? 1 : 0)), has_colon};
    }
    return {};
}

const PropertyQuery* raw_property(std::string_view key) {
    // Its name before OpenCL 2.0.
    if (key == "CL_DEVICE_QUEUE_PROPERTIES") return find_property("queue_on_host_properties");
    return find_property(lower_case(key.substr(key.starts_with("CL_DEVICE_") ? 10 : 3)));
}

/// Without the marks of a quotation, and the "[NV/0]" that tells devices apart.
std::string_view unquoted(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t>|\xC2\xA0"), line.size()));
    const size_t tag_end = line.find(']');
    const bool has_tag =
        line.starts_with('[') && tag_end != std::string_view::npos && line.find('/') < tag_end;
    return trimmed(line.substr(has_tag ? tag_end + 1 : 0));
}

/// One space for each run of blanks. Web pages have no-break spaces among them.
std::string collapsed(std::string_view line) {
    std::string text;
    for (size_t at = 0; at < line.size(); ++at) {
        const bool no_break = line.substr(at).starts_with("\xC2\xA0");
        if (!no_break && line[at] != ' ' && line[at] != '\t') {
            text += line[at];
        } else if (!text.ends_with(' ')) {
            text += ' ';
        }
        if (no_break) ++at;
    }
    return std::string(trimmed(text));
}

bool has_ellipsis(std::string_view text) {
    return text.find("...") != std::string_view::npos || text.find("…") != std::string_view::npos ||
           text.find("snip") != std::string_view::npos;
}

class ClinfoReader {
public:
    explicit ClinfoReader(SourcePtr file) : file_(std::move(file)) {
        for (const std::string_view line : split(file_->text(), '\n')) {
            if (unquoted(line).empty()) continue;
            originals_.push_back(unquoted(line));
            lines_.push_back(collapsed(originals_.back()));
        }
    }

    std::vector<DeviceProfile> read() {
        for (at_ = 0; at_ < lines_.size(); ++at_) {
            lines_[at_].starts_with("CL_") ? take_raw(originals_[at_]) : take(entry_of(lines_[at_]));
        }
        end_device();
        return std::move(devices_);
    }

private:
    void take_raw(std::string_view line) {
        const size_t gap = std::min(line.find_first_of(" \t:"), line.size());
        const std::string_view key = line.substr(0, gap);
        const std::string_view value = trimmed(line.substr(std::min(gap + 1, line.size())));
        const PropertyQuery* query = raw_property(key);
        if (query == nullptr || is_unanswered(*query, value) || take_heading(query->name, value)) return;
        if (query->name == "name") is_raw_ = true;
        if (query->name == "extensions") return take_extensions(value);
        if (const auto property = raw_value(query->kind, value)) {
            if (!may_be_cut() || query->name == "name") set(query->name, *property);
        } else if (is_raw_ && !(may_be_cut() && value.starts_with('C'))) {
            const Span place{file_, static_cast<uint32_t>(value.data() - file_->text().data()),
                             static_cast<uint32_t>(value.size())};
            fail(error("invalid-profile", place, fmt::format("'{}' is not a value of {}", value, key))
                     .help("use the output of clinfo unchanged, or delete this line to leave the limit "
                           "unchecked"));
        }
    }

    void take(const Entry& entry) {
        if (entry.properties.empty()) return;
        const std::vector<std::string_view> names = split(entry.properties, ' ');
        const PropertyQuery& query = *find_property(names[0]);
        // AMD's form gives a device's type first and its name late, and a platform's version before its name.
        if (entry.has_colon && query.name == "platform_version") next_platform_version_ = entry.value;
        if (entry.has_colon && query.name == "type" && (!is_named_first_ || device_.text("type")))
            end_device();
        const bool is_late =
            entry.has_colon && (query.name == "platform_version" || lines_[at_].starts_with("Name"));
        if (!is_late && take_heading(query.name, entry.value)) return;
        if (query.name == "extensions") return take_extensions(entry.value);
        if (query.kind == Kind::named_versions) return take_list(query.name, entry.value);
        if (query.name.ends_with("_config") || query.name.ends_with("_properties")) {
            if (const auto bits = listed_bits(query.name, entry.value, std::span(lines_).subspan(at_ + 1)))
                set(query.name, *bits);
        } else if (query.name != "platform_version" && (!may_be_cut() || entry.value.ends_with(')'))) {
            take_value(names, entry.value);
        }
    }

    void take_value(const std::vector<std::string_view>& names, std::string_view value) {
        std::string text(value);
        for (size_t d = 1; at_ + 1 < lines_.size(); ++d) {
            const std::string label = fmt::format("Max work items[{}]:", d);
            if (!lines_[at_ + 1].starts_with(label)) break;
            ++at_;
            if (!may_be_cut()) text += 'x' + lines_[at_].substr(label.size());
        }
        if (names.size() > 1) {
            const std::vector<uint64_t> numbers = worded_numbers(text);
            for (size_t i = 0; numbers.size() == names.size() && i < names.size(); ++i)
                set(names[i], numbers[i]);
        } else if (const auto property = worded_value(*find_property(names[0]), text)) {
            set(names[0], *property);
        }
        if (names[0] == "address_bits" && text.ends_with("-Endian"))
            set("endian_little", text.ends_with("Little-Endian"));
    }

    /// True for a line about a platform. A device's name begins that device.
    bool take_heading(std::string_view property, std::string_view value) {
        if (property == "platform_version") platform_versions_[platform_] = value;
        if (property == "platform_name" || property == "name") end_device();
        if (property == "name") is_named_first_ = true;
        if (property == "platform_name") {
            platform_ = value;
            if (!next_platform_version_.empty())
                platform_versions_[platform_] = std::exchange(next_platform_version_, "");
        }
        return property.starts_with("platform_");
    }

    /// A mail program may have wrapped the line. If its end is missing, no extension is known to be absent.
    void take_extensions(std::string_view first) {
        if (device_.text("extensions") || first.starts_with('<') || first.starts_with('(')) return;
        const size_t begin = at_;
        std::string names(first);
        while (next_line().starts_with("cl_") || next_line().starts_with("cles_"))
            names += ' ' + lines_[++at_];
        const bool is_partial = may_be_cut() || has_ellipsis(names) ||
                                (at_ > begin && (next_line().empty() || has_ellipsis(next_line())));
        if (is_partial) device_.absent_extensions.emplace();
        set("extensions", std::string(trimmed(names)));
    }

    /// The features or the language versions, one a line. Part of such a list is of no use.
    void take_list(std::string_view property, std::string_view first) {
        const bool is_features = property == "opencl_c_features";
        const std::string_view start = is_features ? "__opencl_c_" : "OpenCL C ";
        std::vector<std::string> words;
        for (std::string_view item = first;; item = lines_[++at_]) {
            // "__opencl_c_fp64 0xc00000 (3.0.0)" or "OpenCL C 0x402000 (1.2.0)"
            if (item.starts_with(start))
                words.emplace_back(is_features ? item.substr(0, item.find(' '))
                                               : item.substr(item.find('(') + 1, 3));
            if (!next_line().starts_with("__opencl_") && !next_line().starts_with(start) &&
                !next_line().starts_with("0x"))
                break;
        }
        const bool is_cut = next_line().empty() || has_ellipsis(next_line()) || may_be_cut(1);
        if (!words.empty() && !is_cut) set(property, fmt::format("{}", fmt::join(words, " ")));
    }

    std::string_view next_line() const {
        return at_ + 1 < lines_.size() ? std::string_view(lines_[at_ + 1]) : "";
    }

    /// The text ends in this line, perhaps in the middle of a number.
    bool may_be_cut(size_t lines_ahead = 0) const {
        const auto offset = static_cast<size_t>(originals_[at_ + lines_ahead].data() - file_->text().data());
        return file_->text().find('\n', offset) == std::string::npos;
    }

    /// The first value stands, since what follows the last device may be any text.
    void set(std::string_view property, Property value) {
        device_.properties.emplace(property, std::move(value));
    }

    /// The default output ends by naming some devices again, with no figures. Those are dropped.
    void end_device() {
        DeviceProfile device = std::exchange(device_, {});
        const bool has_figures = std::ranges::any_of(device.properties, [](const auto& each) {
            return !std::holds_alternative<std::string>(each.second) || each.first == "extensions" ||
                   each.first == "version";
        });
        is_named_first_ = false;
        if (!std::exchange(is_raw_, false) && !has_figures) return;
        device.name = device.text("name").value_or(Path(file_->name()).stem().string());
        if (!platform_.empty()) device.properties["platform_name"] = platform_;
        if (platform_versions_.contains(platform_))
            device.properties["platform_version"] = platform_versions_[platform_];
        devices_.push_back(std::move(device));
    }

    SourcePtr file_;
    /// The lines that are not empty: as they stand in the file, and with their blanks collapsed.
    std::vector<std::string_view> originals_;
    std::vector<std::string> lines_;
    size_t at_ = 0;
    std::vector<DeviceProfile> devices_;
    DeviceProfile device_;
    bool is_raw_ = false;
    bool is_named_first_ = false;
    std::string platform_;
    /// Versions come in the list of platforms at the top, and names again before each one's devices.
    std::map<std::string, std::string> platform_versions_;
    std::string next_platform_version_;
};

}  // namespace

std::vector<DeviceProfile> parse_clinfo(const SourcePtr& file) {
    std::vector<DeviceProfile> devices = ClinfoReader(file).read();
    if (!devices.empty()) return devices;
    const std::string text = lower_case(file->text());
    const bool is_clinfo =
        text.find("#platforms") != std::string::npos || text.find("number of platforms") != std::string::npos;
    fail(error("invalid-profile", {},
               fmt::format(
                   "'{}' {}", file->name(),
                   is_clinfo ? "lists no device" : "is neither a JSON profile nor the output of clinfo"))
             .help("on the machine with the device, run `clinfo > device.txt`"));
}

}  // namespace clpipe
