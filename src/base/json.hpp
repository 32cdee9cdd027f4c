#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace clpipe {

using Json = nlohmann::ordered_json;

/// Indented, with a line end. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& document);

}  // namespace clpipe

/// An absent value is null.
template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
    template <typename Document>
    static void to_json(Document& json, const std::optional<Value>& value) {
        if (value) json = *value;
    }
    template <typename Document>
    static void from_json(const Document& json, std::optional<Value>& value) {
        if (!json.is_null()) json.get_to(value.emplace());
    }
};
