#include "frontend/source/compile_error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "base/words.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::reflection {
namespace {

bool names_opencl_2(std::string_view word) {
    return word == "ctz" ||
           starts_with_any(word, {"work_group_", "atomic_fetch_", "atomic_load", "atomic_store", "atomic_int",
                                  "atomic_uint", "atomic_exchange", "atomic_compare_", "memory_order_",
                                  "get_global_linear", "get_local_linear_id", "get_enqueued_local_size"});
}

bool looks_like_macro(std::string_view word) {
    return !word.empty() &&
           word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
}

struct LogEntry {
    std::string_view severity;
    Span span;
    std::string message;
};

/// Takes ":12" off the end of `text`.
std::optional<uint32_t> take_last_number(std::string_view& text) {
    const size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return std::nullopt;
    uint32_t number = 0;
    const auto read = std::from_chars(text.data() + colon + 1, text.data() + text.size(), number);
    if (read.ec != std::errc() || read.ptr != text.data() + text.size()) return std::nullopt;
    text = text.substr(0, colon);
    return number;
}

/// Reads "file:line:column", which PoCL follows with " <Spelling=...>" inside a macro.
std::optional<Span> read_location(const ProgramSource& source, std::string_view text) {
    text = text.substr(0, text.find(" <Spelling="));
    const auto column = take_last_number(text);
    const auto line = take_last_number(text);
    if (!line || !column) return std::nullopt;
    return source.locate(text, *line, *column);
}

/// Clang writes "PLACE: error: text", and PoCL writes "error: PLACE: text".
std::optional<LogEntry> read_log_line(const ProgramSource& source, std::string_view line) {
    for (const std::string_view severity : {"fatal error", "error", "warning", "note"}) {
        const std::string mark = std::string(severity) + ": ";
        if (line.starts_with(mark)) {
            const std::string_view rest = line.substr(mark.size());
            const size_t end = rest.find(": ");
            const auto span =
                end == std::string::npos ? std::nullopt : read_location(source, rest.substr(0, end));
            if (!span) return LogEntry{severity, {}, std::string(rest)};
            return LogEntry{severity, *span, std::string(rest.substr(end + 2))};
        }
        const size_t at = line.find(": " + mark);
        if (at == std::string_view::npos) continue;
        if (const auto span = read_location(source, line.substr(0, at))) {
            return LogEntry{severity, *span, std::string(line.substr(at + 2 + mark.size()))};
        }
    }
    return std::nullopt;
}

/// The line at `place`, or all of some inline code whose escapes hide its lines.
std::string code_at(const ProgramSource& source, const Span& place) {
    if (!place) return "";
    for (const Origin& origin : source.map->origins()) {
        if (origin.written_at == place) return without_comments(origin.text->text());
    }
    return without_comments(place.file->line_text(place.line()));
}

bool opens_raw_string(std::string_view code) {
    const size_t quote = code.find("R\"");
    return quote != std::string_view::npos &&
           code.substr(quote + 2 + leading_word(code.substr(quote + 2)).size()).starts_with('(');
}

}  // namespace

std::string_view undeclared_name(std::string_view message) {
    for (const char* wording : {"undeclared identifier", "unknown type name", "implicit decl",
                                "undeclared (first", "unknown builtin"}) {
        if (message.find(wording) != std::string_view::npos)
            return leading_word(message.substr(message.find('\'') + 1));
    }
    return {};
}

std::optional<std::string> odd_character_near(const ProgramSource& source, const Span& place) {
    static const std::map<char32_t, std::string_view> names{{0xa0, "a no-break space"},
                                                            {0xad, "a soft hyphen"},
                                                            {0x2002, "a wide space"},
                                                            {0x2003, "a wide space"},
                                                            {0x2009, "a thin space"},
                                                            {0x200b, "a zero-width space"},
                                                            {0x200c, "a zero-width non-joiner"},
                                                            {0x200d, "a zero-width joiner"},
                                                            {0x2013, "a dash in place of a minus"},
                                                            {0x2014, "a dash in place of a minus"},
                                                            {0x2018, "a curly quote"},
                                                            {0x2019, "a curly quote"},
                                                            {0x201c, "a curly quote"},
                                                            {0x201d, "a curly quote"},
                                                            {0x202f, "a narrow no-break space"},
                                                            {0x2060, "a word joiner"},
                                                            {0x2212, "a typeset minus"},
                                                            {0x3000, "a wide space"},
                                                            {0xfeff, "a byte order mark"}};
    const std::string line = code_at(source, place);
    bool in_string = false;
    const auto odd = std::ranges::find_if(line, [&](char c) {
        in_string ^= c == '"';
        return !in_string && static_cast<unsigned char>(c) >= 0x80;
    });
    if (odd == line.end()) return std::nullopt;
    const char32_t code = first_code_point({odd, line.end()});
    if (code == 0xfffd) return "a byte that is neither ASCII nor UTF-8";
    return fmt::format("{} (U+{:04X})",
                       names.contains(code) ? names.at(code) : "a character that is not ASCII",
                       static_cast<uint32_t>(code));
}

Diagnostic compile_error(const ProgramSource& source, const Span& span, const std::string& message) {
    const auto says = [&](std::string_view part) { return message.find(part) != std::string::npos; };
    const Span& place = span ? span : source.span;
    const std::string entry = std::string("this entry of `") + source.section() + "`";
    if (says(missing_include_message) || says("' file not found") || says(": No such file or directory")) {
        return error("missing-include", place, message).help("add its folder to `include` in " + entry);
    }
    if (!source.is_host() && opens_raw_string(code_at(source, span))) {
        return error("compile-error", place, "this source is wrapped in a C++ raw string, R\"(...)\"")
            .help(
                "that is for a host program to `#include`; remove the line that opens the string and the one "
                "that closes it");
    }
    Diagnostic result = error("compile-error", place, message);
    if (const auto odd = odd_character_near(source, span))
        return result.help("this line has " + *odd + ": type it again in plain ASCII");
    const std::string name(undeclared_name(message));
    if (!source.is_host() && source.language_version < 200 && (names_opencl_2(name) || says("version 2.0"))) {
        result.help(
            "this needs a newer OpenCL C: add `std: CL2.0` or `std: CL3.0` to this entry of `kernels`");
    } else if (looks_like_macro(name)) {
        result.help("if it is a macro, add `defines: {" + name + ": ...}` to " + entry);
    }
    return result;
}

}  // namespace clpipe::reflection

namespace clpipe {

std::vector<Diagnostic> build_errors(const ProgramSource& source, std::string_view log) {
    using namespace reflection;
    std::vector<Diagnostic> errors;
    bool after_error = false;
    for (const std::string_view line : split(log, '\n')) {
        const auto entry = read_log_line(source, trimmed(line));
        if (!entry) continue;
        if (entry->severity != "note") {
            after_error = entry->severity != "warning" && errors.size() < max_compile_errors;
            if (after_error) errors.push_back(compile_error(source, entry->span, entry->message));
        } else if (after_error && entry->span) {
            errors.back().note(entry->message, entry->span);
        }
    }
    if (!errors.empty()) return errors;
    const std::string text(trimmed(log));
    Diagnostic refusal = error(
        "compile-error", source.span,
        std::string(source.is_host() ? "the system's" : "the device's") + " compiler rejected this program");
    refusal.note(text.empty() ? "it gave no reason" : "its log says: " + text);
    if (source.is_host() && text.find("undefined ") != std::string::npos)
        refusal.help(
            "list the file that defines it under the same `source`, or link its library with `options: "
            "-lNAME`");
    return {refusal};
}

}  // namespace clpipe
