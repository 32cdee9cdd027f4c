#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace clpipe {

/// A text that diagnostics can point into. Lines and columns count from 1; columns count bytes.
class SourceFile {
public:
    /// `first_line` lets an excerpt keep the numbering of the file that it came from.
    SourceFile(std::string name, std::string text, uint32_t first_line = 1);

    const std::string& name() const { return name_; }
    const std::string& text() const { return text_; }
    uint32_t line_of(uint32_t offset) const;
    /// Without its line ending.
    std::string_view line_text(uint32_t line) const;
    /// A place outside the text moves to the nearest one inside.
    uint32_t offset_of(uint32_t line, uint32_t column) const;

private:
    std::string name_;
    std::string text_;
    uint32_t first_line_;
    std::vector<uint32_t> line_starts_;
};

using SourcePtr = std::shared_ptr<const SourceFile>;

/// A stretch of a source file. The default one is nowhere.
struct Span {
    SourcePtr file;
    uint32_t offset = 0;
    uint32_t length = 0;

    explicit operator bool() const { return file != nullptr; }
    bool operator==(const Span&) const = default;
    uint32_t line() const;
    uint32_t column() const;
    /// "file:line:column"
    std::string where() const;
    /// Clamped to this span.
    Span part(size_t from, size_t count) const;
};

/// A word as the user wrote it.
struct Name {
    std::string text;
    Span span;
};

}  // namespace clpipe
