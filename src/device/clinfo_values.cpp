#include "device/clinfo_values.hpp"

#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/words.hpp"

namespace clpipe {
namespace {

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

}  // namespace

std::optional<Property> raw_value(PropertyQuery::Kind kind, std::string_view text) {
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

bool is_unanswered(const PropertyQuery& query, std::string_view value) {
    return value.starts_with('<') || value.starts_with('(') ||
           (value.empty() && query.kind != PropertyQuery::Kind::text &&
            query.kind != PropertyQuery::Kind::named_versions);
}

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

std::optional<Property> worded_value(const PropertyQuery& query, std::string_view text) {
    using Kind = PropertyQuery::Kind;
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

}  // namespace clpipe
