#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>

#include "document/yaml_tree.hpp"

namespace clpipe {
namespace {

std::string from_utf16(std::string bytes, const std::string& name) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    size_t in_left = bytes.size();
    size_t out_left = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter != reinterpret_cast<iconv_t>(-1)) {
        iconv(converter, &in, &in_left, &out, &out_left);
        iconv_close(converter);
    }
    if (in_left != 0) {
        fail(error("yaml-syntax", {},
                   fmt::format("'{}' is not valid UTF-16 at byte {}", name, bytes.size() - in_left))
                 .help("save it as UTF-8"));
    }
    text.resize(text.size() - out_left);
    return text;
}

/// yaml-cpp would take some of these for the end of the file, or for a sign of another encoding.
void reject_control_characters(const SourcePtr& source) {
    const std::string& text = source->text();
    const auto found = std::find_if(text.begin(), text.end(), [](unsigned char c) {
        return c < ' ' && c != '\n' && c != '\t' && c != '\f';
    });
    if (found == text.end()) return;
    const Span place{source, static_cast<uint32_t>(found - text.begin()), 1};
    fail(error("yaml-syntax", {},
               fmt::format("{} holds the control character {}, so it is not YAML text", place.where(),
                           int{*found}))
             .help("a pipeline is a text file; save it as UTF-8"));
}

}  // namespace

SourcePtr yaml_source(std::string name, std::string bytes) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        bytes = from_utf16(std::move(bytes), name);
    std::string_view rest = bytes;
    while (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
    std::string text;
    text.reserve(rest.size());
    for (size_t at = 0; at < rest.size(); ++at) {
        if (rest[at] != '\r' || rest.substr(at + 1, 1) != "\n") text += rest[at] == '\r' ? '\n' : rest[at];
    }
    auto source = std::make_shared<const SourceFile>(std::move(name), std::move(text));
    reject_control_characters(source);
    return source;
}

}  // namespace clpipe
