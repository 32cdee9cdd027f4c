#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace clpipe {

using Json = nlohmann::ordered_json;

/// Indented, with a line end. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& document);

}  // namespace clpipe
