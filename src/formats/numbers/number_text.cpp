#include "formats/numbers/number_text.hpp"

#include <algorithm>

#include "formats/table/rows.hpp"

namespace clpipe {

NumberText::NumberText(const InputFile& file)
    : name_(file.path().string()),
      bytes_(file.size() > 0 ? file.map() : nullptr),
      text_(reinterpret_cast<const char*>(bytes_.get()), file.size()) {}

const char* NumberText::comment_end(const char* mark) const {
    const std::string_view rest = text_.substr(mark - text_.data());
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    return is_comment_line(line) ? mark + line.size() : mark;
}

Span NumberText::span_of(std::string_view word) const {
    const uint64_t at = word.data() - text_.data();
    uint64_t first = start();
    uint32_t line = 1;
    for (uint64_t i = first; i < at; ++i) {
        if (text_[i] != '\n' && (text_[i] != '\r' || text_[i + 1] == '\n')) continue;
        first = i + 1;
        ++line;
    }
    const std::string_view text = text_.substr(first, text_.find_first_of("\r\n", at) - first);
    return {std::make_shared<SourceFile>(name_, std::string(text), line), static_cast<uint32_t>(at - first),
            static_cast<uint32_t>(word.size())};
}

}  // namespace clpipe
