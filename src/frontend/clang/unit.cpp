#include "frontend/clang/unit.hpp"

#include <fmt/core.h>

#include <array>
#include <span>

#include "frontend/source/compile_error.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::reflection {
namespace {

constexpr const char* main_file_name = "/clpipe/program.cl";
constexpr const char* prelude_file_name = "/clpipe/device.h";

CXIndex shared_index() {
    static CXIndex index = [] {
        CXIndex made = libclang().createIndex(0, 0);
        // Its signal handlers would take the place of those that report a crashing kernel.
        libclang().toggleCrashRecovery(0);
        return made;
    }();
    return index;
}

CXTranslationUnit parse_unit(const ProgramSource& source, const Dialect& dialect) {
    std::vector<const char*> arguments{"-include", libclang().base_header.c_str(), "-include",
                                       prelude_file_name};
    unsigned options = CXTranslationUnit_DetailedPreprocessingRecord;
    if (source.is_host()) {
        arguments.clear();
        // Past a header that only the system's compiler has.
        options = CXTranslationUnit_KeepGoing;
    }
    for (const std::string& argument : dialect.arguments) arguments.push_back(argument.c_str());
    std::array<CXUnsavedFile, 2> files{{{main_file_name, source.text.data(), source.text.size()},
                                        {prelude_file_name, dialect.prelude.data(), dialect.prelude.size()}}};
    CXTranslationUnit unit = nullptr;
    const CXErrorCode status = libclang().parseTranslationUnit2(
        shared_index(), main_file_name, arguments.data(), static_cast<int>(arguments.size()), files.data(),
        files.size(), options, &unit);
    if (status == CXError_Success) return unit;
    fail(error("no-libclang", source.span,
               fmt::format("libclang could not start on this program (status {})", static_cast<int>(status)))
             .help("set CLPIPE_LIBCLANG to the libclang.so of another version")
             .exits(ExitStatus::broken));
}

}  // namespace

Unit::Unit(const ProgramSource& source, const Dialect& dialect)
    : source_(source),
      dialect_(dialect),
      unit_(parse_unit(source, dialect), libclang().disposeTranslationUnit) {
    const Libclang& clang = libclang();
    main_file_ = clang.getFile(unit_.get(), main_file_name);
    base_header_ = clang.getFile(unit_.get(), clang.base_header.c_str());
    prelude_ = clang.getFile(unit_.get(), prelude_file_name);
    for (unsigned i = 0, count = clang.getNumDiagnostics(unit_.get()); i < count; ++i) {
        CXDiagnostic diagnostic = clang.getDiagnostic(unit_.get(), i);
        read_diagnostic(diagnostic);
        clang.disposeDiagnostic(diagnostic);
    }
}

void Unit::read_diagnostic(CXDiagnostic diagnostic) {
    const Libclang& clang = libclang();
    const Span place = span_at(resolve(clang.getDiagnosticLocation(diagnostic)));
    const std::string option = take_string(clang.getDiagnosticOption(diagnostic, nullptr));
    if (clang.getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
        errors_.push_back(read_error(diagnostic));
    } else if (option.starts_with("-Wformat")) {
        const std::string text = take_string(clang.getDiagnosticSpelling(diagnostic));
        // Without `double`, a `float` is not promoted, and clang then takes `%f` for a mistake.
        const bool is_promotion =
            text.find("specifies type 'double'") != std::string::npos &&
            (text.find("'float'") != std::string::npos || text.find("'half'") != std::string::npos);
        if (!is_promotion) warnings_.push_back(warning("printf-format", place, text));
        return;
    } else if (option.starts_with("-Wunicode")) {
        warnings_.push_back(
            warning("invisible-character", place,
                    "this line has " +
                        odd_character_near(source(), place).value_or("a character that is not ASCII"))
                .help("type it again in plain ASCII, since some compilers refuse it"));
        return;
    }
    complaints_.push_back(place);
    complaint_keys_.insert(place ? place.where() : "");
}

std::vector<Cursor> Unit::declarations() const {
    std::vector<Cursor> all = Cursor{libclang().getTranslationUnitCursor(unit_.get())}.children();
    std::erase_if(all, [&](const Cursor& cursor) {
        return cursor.kind() > CXCursor_LastDecl ||
               !is_users(resolve(libclang().getCursorLocation(cursor.raw)));
    });
    return all;
}

std::vector<TextRange> Unit::skipped_ranges() const {
    const Libclang& clang = libclang();
    CXSourceRangeList* const list = clang.getSkippedRanges(unit_.get(), main_file_);
    std::vector<TextRange> ranges;
    for (const CXSourceRange& each : std::span(list->ranges, list->count))
        ranges.push_back({resolve(each).first.offset, resolve(each).second.offset});
    clang.disposeSourceRangeList(list);
    return ranges;
}

Span Unit::name_span(const Cursor& cursor) const {
    return span_at(resolve(libclang().getCursorLocation(cursor.raw)));
}

Span Unit::span(const Cursor& cursor) const {
    const auto [begin, end] = resolve(libclang().getCursorExtent(cursor.raw));
    return span_at(begin,
                   end.file == begin.file && end.offset > begin.offset ? end.offset - begin.offset : 0);
}

std::optional<TextRange> Unit::range(const Cursor& cursor) const {
    const auto [begin, end] = resolve(libclang().getCursorExtent(cursor.raw));
    if (begin.file != main_file_ || end.file != main_file_) return std::nullopt;
    return TextRange{begin.offset, end.offset};
}

std::optional<uint32_t> Unit::offset_of_token(const Cursor& cursor, std::string_view token) const {
    Location used;
    libclang().getExpansionLocation(libclang().getCursorLocation(cursor.raw), &used.file, nullptr, nullptr,
                                    &used.offset);
    if (used.file != main_file_ ||
        source_.text.substr(used.offset, word_length(source_.text, used.offset)) != token)
        return std::nullopt;
    return used.offset;
}

std::pair<Unit::Location, Unit::Location> Unit::resolve(CXSourceRange range) {
    return {resolve(libclang().getRangeStart(range)), resolve(libclang().getRangeEnd(range))};
}

Unit::Location Unit::resolve(CXSourceLocation location) {
    Location result;
    libclang().getFileLocation(location, &result.file, &result.line, &result.column, &result.offset);
    return result;
}

bool Unit::is_users(const Location& location) const {
    return location.file != nullptr && location.file != base_header_ && location.file != prelude_;
}

Span Unit::span_at(const Location& location, uint32_t length) const {
    if (!is_users(location)) return {};
    if (location.file != main_file_) {
        return source_.locate(take_string(libclang().getFileName(location.file)), location.line,
                              location.column);
    }
    return source_.map->at_offset(location.offset,
                                  length > 0 ? length : word_length(source_.text, location.offset));
}

ParseError Unit::read_error(CXDiagnostic diagnostic) const {
    const Libclang& clang = libclang();
    const Location location = resolve(clang.getDiagnosticLocation(diagnostic));
    ParseError result{
        compile_error(source_, span_at(location), take_string(clang.getDiagnosticSpelling(diagnostic)))};
    if (location.file == main_file_) result.offset = location.offset;
    result.fatal = clang.getDiagnosticSeverity(diagnostic) == CXDiagnostic_Fatal;
    result.in_assembly = take_string(clang.getDiagnosticCategoryText(diagnostic)) == "Inline Assembly Issue";
    CXDiagnosticSet notes = clang.getChildDiagnostics(diagnostic);
    for (unsigned i = 0, count = clang.getNumDiagnosticsInSet(notes); i < count; ++i) {
        CXDiagnostic note = clang.getDiagnosticInSet(notes, i);
        const Span place = span_at(resolve(clang.getDiagnosticLocation(note)));
        // Each overload of a built-in function has a note, placed at its first call.
        const std::string text = take_string(clang.getDiagnosticSpelling(note));
        if (place && !text.starts_with("candidate function")) result.diagnostic.note(text, place);
    }
    return result;
}

}  // namespace clpipe::reflection
