#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace clpipe {

/// For the content of an element.
inline std::string xml_text(std::string_view text) {
    return replace_all(replace_all(replace_all(printable(text), '&', "&amp;"), '<', "&lt;"), '>', "&gt;");
}

}  // namespace clpipe
