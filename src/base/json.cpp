#include "base/json.hpp"

#include <nlohmann/json.hpp>

namespace clpipe {

std::string json_text(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace clpipe
