#include "frontend/source/source_map.hpp"

#include <algorithm>

#include "base/words.hpp"
#include "frontend/program_source.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {

Span Origin::place(uint32_t offset, uint32_t length) const {
    offset = std::min<uint32_t>(offset, text->text().size());
    Span own{text, offset, std::min<uint32_t>(length, text->text().size() - offset)};
    if (own.line() <= made_from.size() && made_from[own.line() - 1]) return made_from[own.line() - 1];
    if (!written_at) return own;
    const SourceFile& file = *written_at.file;
    if (keeps_lines) {
        const uint32_t line = written_at.line() + own.line() - text->line_of(0);
        return {written_at.file, file.offset_of(line, written_at.column() + own.column() - 1), own.length};
    }
    // Quoting or folding has changed the layout, but most lines are still there letter for letter.
    const std::string_view line = trimmed(text->line_text(own.line()));
    const size_t found = line.empty() ? std::string::npos : file.text().find(line, written_at.offset);
    if (found >= written_at.offset + written_at.length) return written_at;
    const auto line_start = static_cast<uint32_t>(line.data() - text->text().data());
    return {written_at.file, static_cast<uint32_t>(found + std::max(offset, line_start) - line_start),
            own.length};
}

size_t SourceMap::add_origin(Origin origin) {
    std::ranges::replace_if(
        origin.label, [](char c) { return !is_word_character(c) && c != '.'; }, '_');
    // Oclgrind and rusticl call the whole text "input.cl".
    if (origin.label == "input.cl" || by_label_.contains(origin.label)) {
        origin.label = std::to_string(origins_.size()) + "-" + origin.label;
    }
    by_label_[origin.label] = origins_.size();
    origins_.push_back(std::move(origin));
    return origins_.size() - 1;
}

void SourceMap::add_stretch(size_t assembled_offset, size_t origin, size_t offset) {
    stretches_.push_back({static_cast<uint32_t>(assembled_offset), static_cast<uint32_t>(origin),
                          static_cast<uint32_t>(offset)});
}

Span SourceMap::at_offset(uint32_t assembled_offset, uint32_t length) const {
    const auto next = std::partition_point(stretches_.begin(), stretches_.end(), [&](const Stretch& each) {
        return each.assembled_offset <= assembled_offset;
    });
    if (next == stretches_.begin()) return {};
    const Stretch& stretch = *std::prev(next);
    return origins_[stretch.origin].place(stretch.offset + assembled_offset - stretch.assembled_offset,
                                          length);
}

std::optional<Span> SourceMap::at_line(std::string_view label, uint32_t line, uint32_t column) const {
    const auto found = by_label_.find(label);
    if (found == by_label_.end()) return std::nullopt;
    const Origin& origin = origins_[found->second];
    const uint32_t offset = origin.text->offset_of(line, column);
    return origin.place(offset, word_length(origin.text->text(), offset));
}

std::string_view word_at(const Span& place) {
    return place ? leading_word(std::string_view(place.file->text()).substr(place.offset)) : "";
}

bool is_call_at(const Span& place) {
    return place && trimmed(std::string_view(place.file->text()).substr(place.offset + word_at(place).size()))
                        .starts_with('(');
}

uint32_t word_length(std::string_view text, size_t offset) {
    return std::max<uint32_t>(leading_word(text.substr(std::min(offset, text.size()))).size(), 1);
}

}  // namespace clpipe::reflection

namespace clpipe {

Span ProgramSource::locate(std::string_view file, uint32_t line, uint32_t column) const {
    if (!map) return span;
    const auto word_in = [&](const std::string& name, const std::string& contents) {
        const auto whole = std::make_shared<SourceFile>(name, contents);
        const uint32_t offset = whole->offset_of(line, column);
        return Span{whole, offset, reflection::word_length(contents, offset)};
    };
    const Path path(file);
    std::error_code ignored;
    if (!cacheable && path.is_absolute() && std::filesystem::is_regular_file(path, ignored)) {
        return word_in(path.string(), read_file(path, span, UINT32_MAX));
    }
    // Debug information puts the working directory in front of a label.
    if (const auto place = map->at_line(path.filename().string(), line, column)) return *place;
    if (file != "<kernel>" && file != "<source>" && path.filename() != "input.cl") return {};
    const Span word = word_in("", text);
    return map->at_offset(word.offset, word.length);
}

}  // namespace clpipe
