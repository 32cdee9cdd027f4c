#include "capture/places.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/words.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::capture {
namespace {

const SourcePtr& all_sites() {
    static const SourcePtr stand_in = std::make_shared<SourceFile>("the program", "");
    return stand_in;
}

/// The user cannot change these, and wants the line that led to them.
bool is_of_the_system(const Path& file) {
    const Path name = file.filename();
    return reflection::starts_with_any(file.lexically_normal().native(),
                                       {"/usr/include/", "/usr/lib", "/lib"}) ||
           name == "opencl.hpp" || name == "cl2.hpp" || name == "cl.hpp";
}

}  // namespace

Span span_of(SiteId site) {
    return {all_sites(), site, 0};
}

std::optional<SiteId> site_in(const Span& span) {
    return span.file == all_sites() ? std::optional(SiteId(span.offset)) : std::nullopt;
}

void add_note(Diagnostic& diagnostic, std::string text, Span place) {
    std::vector<Remark>& remarks = diagnostic.remarks;
    remarks.insert(std::ranges::find(remarks, Remark::Kind::help, &Remark::kind),
                   {Remark::Kind::note, std::move(text), std::move(place)});
}

const DebugInfo& HostPlaces::debug_info(SiteId site, uint32_t caller) {
    const std::string binary = sites_[site].callers.text(caller);
    return binaries_.try_emplace(binary, binary).first->second;
}

std::vector<SourceLine> HostPlaces::own_lines(SiteId site) {
    const RecordView& callers = sites_[site].callers;
    std::vector<SourceLine> own;
    for (uint32_t i = 0; i < callers.words().size() && own.size() < 2; ++i) {
        if (is_of_the_system(callers.text(i))) continue;
        for (const SourceLine& each : debug_info(site, i).lines_at(callers.words()[i])) {
            // Further out, a file that is not here is an interpreter's or a library's, and tells the user
            // nothing.
            const bool is_useful = callers.text(i) == callers.text(0) || access(each.file.c_str(), R_OK) == 0;
            if (each.line > 0 && is_useful && !is_of_the_system(each.file)) own.push_back(each);
        }
    }
    return own;
}

std::string HostPlaces::functions_of(SiteId site) {
    const RecordView& callers = sites_[site].callers;
    std::string inner = callers.words().empty() ? "an unknown function" : "";
    for (uint32_t i = 0; i < callers.words().size(); ++i) {
        const std::string file = Path(callers.text(i)).filename();
        if (file.starts_with("libc.so")) break;
        const std::string function = debug_info(site, i).function_at(callers.words()[i]);
        if (!function.empty())
            return fmt::format("{}{} in {}", i == 0 ? "" : inner + ", under ", function, file);
        if (i == 0) inner = fmt::format("{}+{:#x}", file, callers.words()[0]);
    }
    return inner;
}

Span HostPlaces::quote(const SourceLine& place) {
    const Path& file = place.file;
    const Path nearby = file.lexically_proximate(std::filesystem::current_path());
    const std::string name = nearby.native().starts_with("..") ? file : nearby;
    SourcePtr& source = sources_[file];
    if (!source)
        Diagnostics().attempt(
            [&] { source = std::make_shared<SourceFile>(name, read_file(file, {}, 64 << 20)); });
    // The program may have been built elsewhere, or from a longer version of the file.
    if (!source || source->line_of(source->text().size()) < place.line)
        return {std::make_shared<SourceFile>(name, "", place.line)};
    const std::string_view code = trimmed(source->line_text(place.line));
    if (code.empty()) return {source, source->offset_of(place.line, 1)};
    return {source, static_cast<uint32_t>(code.data() - source->text().data()),
            static_cast<uint32_t>(code.size())};
}

void HostPlaces::locate(Diagnostic& diagnostic) {
    for (Remark& remark : diagnostic.remarks) {
        const std::optional<SiteId> site = site_in(remark.span);
        if (!site) continue;
        const std::vector<SourceLine> lines = own_lines(*site);
        remark.span = lines.empty() ? Span{} : quote(lines[0]);
        if (lines.empty()) remark.message += " (in " + functions_of(*site) + ")";
        // A helper that makes all of a program's buffers does not tell them apart.
        if (lines.size() > 1) remark.message += fmt::format(" (called from {})", quote(lines[1]).where());
    }
    const std::optional<SiteId> site = site_in(diagnostic.span);
    if (!site) return;
    const std::vector<SourceLine> lines = own_lines(*site);
    diagnostic.span = lines.empty() ? Span{} : quote(lines[0]);
    std::vector<Remark>& remarks = diagnostic.remarks;
    if (lines.empty())
        remarks.insert(remarks.begin(), {Remark::Kind::note, "the call is in " + functions_of(*site), {}});
    if (lines.size() > 1)
        remarks.insert(remarks.begin(), {Remark::Kind::note, "called from here", quote(lines[1])});
}

std::string HostPlaces::short_name(SiteId site) {
    const std::vector<SourceLine> lines = own_lines(site);
    return lines.empty() ? "" : fmt::format("{}:{}", lines[0].file.filename().string(), lines[0].line);
}

}  // namespace clpipe::capture
