#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "frontend/clang/cursor.hpp"
#include "frontend/program_source.hpp"

namespace clpipe::reflection {

/// How libclang is made to read a source as one device does.
struct Dialect {
    std::vector<std::string> arguments;
    /// Read between clang's own header and the source.
    std::string prelude;
};

/// Offsets into the text that a unit was parsed from.
struct TextRange {
    uint32_t begin = 0;
    uint32_t end = 0;

    bool overlaps(const TextRange& other) const { return begin < other.end && other.begin < end; }
};

struct ParseError {
    Diagnostic diagnostic;
    /// Absent when it lies in another file.
    std::optional<uint32_t> offset;
    /// Nothing after it was reported.
    bool fatal = false;
    bool in_assembly = false;
};

/// A source as libclang parsed it.
class Unit {
public:
    /// `source` must outlive it.
    Unit(const ProgramSource& source, const Dialect& dialect);

    const ProgramSource& source() const { return source_; }
    const Dialect& dialect() const { return dialect_; }
    const std::vector<ParseError>& errors() const { return errors_; }
    /// On the formats of `printf`, and on characters that cannot be seen.
    const std::vector<Diagnostic>& warnings() const { return warnings_; }
    /// The places of the errors, and of pointers passed as another type. That is how a call such as
    /// `atom_add` on a `long` shows when only its 32-bit form exists.
    const std::vector<Span>& complaints() const { return complaints_; }
    bool complains_at(const Span& place) const {
        return complaint_keys_.contains(place ? place.where() : "");
    }
    /// Those at file scope, without the ones from clang's own header.
    std::vector<Cursor> declarations() const;
    /// What the preprocessor left out, in order. Each starts at the `#if`, `#elif` or `#else` that was not
    /// taken.
    std::vector<TextRange> skipped_ranges() const;

    /// The name of a declaration.
    Span name_span(const Cursor& cursor) const;
    Span span(const Cursor& cursor) const;
    /// Absent when it lies in a file that could not be inlined.
    std::optional<TextRange> range(const Cursor& cursor) const;
    /// Where the text has `token` at the cursor's own place. Absent if it comes from or through a macro.
    std::optional<uint32_t> offset_of_token(const Cursor& cursor, std::string_view token) const;

private:
    struct Location {
        CXFile file = nullptr;
        unsigned line = 0;
        unsigned column = 0;
        unsigned offset = 0;
    };

    static Location resolve(CXSourceLocation location);
    static std::pair<Location, Location> resolve(CXSourceRange range);
    bool is_users(const Location& location) const;
    Span span_at(const Location& location, uint32_t length = 0) const;
    void read_diagnostic(CXDiagnostic diagnostic);
    ParseError read_error(CXDiagnostic diagnostic) const;

    const ProgramSource& source_;
    Dialect dialect_;
    std::shared_ptr<CXTranslationUnitImpl> unit_;
    CXFile main_file_ = nullptr;
    CXFile base_header_ = nullptr;
    CXFile prelude_ = nullptr;
    std::vector<ParseError> errors_;
    std::vector<Diagnostic> warnings_;
    std::vector<Span> complaints_;
    std::set<std::string> complaint_keys_;
};

}  // namespace clpipe::reflection
