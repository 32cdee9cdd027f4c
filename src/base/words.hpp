#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clpipe {

/// The candidate that `word` is most likely a slip for.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// "a", "a or b", "a, b or c"
std::string listing(const std::vector<std::string>& words, std::string_view conjunction = "and");

/// "1 element", "2 elements"
std::string counted(uint64_t count, std::string_view noun);

/// ASCII only, so that the locale changes nothing.
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace clpipe
