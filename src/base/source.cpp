#include "base/source.hpp"

#include <algorithm>

namespace clpipe {

SourceFile::SourceFile(std::string name, std::string text, uint32_t first_line)
    : name_(std::move(name)), text_(std::move(text)), first_line_(first_line), line_starts_{0} {
    for (size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
        line_starts_.push_back(static_cast<uint32_t>(at + 1));
    }
}

uint32_t SourceFile::line_of(uint32_t offset) const {
    const auto next = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
    return first_line_ + static_cast<uint32_t>(next - line_starts_.begin()) - 1;
}

std::string_view SourceFile::line_text(uint32_t line) const {
    if (line < first_line_ || line - first_line_ >= line_starts_.size()) return {};
    std::string_view rest = std::string_view(text_).substr(line_starts_[line - first_line_]);
    rest = rest.substr(0, rest.find('\n'));
    if (rest.ends_with('\r')) rest.remove_suffix(1);
    return rest;
}

uint32_t SourceFile::offset_of(uint32_t line, uint32_t column) const {
    line = std::clamp(line, first_line_, first_line_ + static_cast<uint32_t>(line_starts_.size()) - 1);
    const uint32_t start = line_starts_[line - first_line_];
    if (column <= 1) return start;
    return start + std::min(column - 1, static_cast<uint32_t>(line_text(line).size()));
}

uint32_t Span::line() const {
    return file->line_of(offset);
}

uint32_t Span::column() const {
    return offset - file->offset_of(line(), 1) + 1;
}

std::string Span::where() const {
    return file->name() + ":" + std::to_string(line()) + ":" + std::to_string(column());
}

Span Span::part(size_t from, size_t count) const {
    from = std::min<size_t>(from, length);
    count = std::min<size_t>(count, length - from);
    return {file, offset + static_cast<uint32_t>(from), static_cast<uint32_t>(count)};
}

}  // namespace clpipe
