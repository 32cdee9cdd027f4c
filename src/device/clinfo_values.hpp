#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/profile.hpp"

// How clinfo spells a value. Each function gives nothing for text that it does not understand.

namespace clpipe {

/// clinfo leaves the value out, or writes "<where: error -30>" or "(n/a)", when a driver refuses.
bool is_unanswered(const PropertyQuery& query, std::string_view value);

/// In the output of `clinfo --raw`: "49152", "CL_TRUE", "CL_FP_DENORM | CL_FP_FMA".
std::optional<Property> raw_value(PropertyQuery::Kind kind, std::string_view text);

/// In the default output: "49152 (48KiB)", "Yes", "1024x1024x64".
std::optional<Property> worded_value(const PropertyQuery& query, std::string_view text);
/// "16384x16384 pixels" or "4 / 2"
std::vector<uint64_t> worded_numbers(std::string_view text);

/// A bit field, which the default output gives as a `heading` and then a line with Yes or No for each bit.
std::optional<uint64_t> listed_bits(std::string_view property, std::string_view heading,
                                    std::span<const std::string> lines);

}  // namespace clpipe
