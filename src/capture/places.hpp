#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "capture/debug_info.hpp"
#include "capture/trace.hpp"

namespace clpipe::capture {

/// Stands for a site in a diagnostic until `HostPlaces::locate` looks it up, which few sites ever need.
Span span_of(SiteId site);
/// Nothing for a span that stands for no site.
std::optional<SiteId> site_in(const Span& span);

/// Like `Diagnostic::note`, but ahead of any help.
void add_note(Diagnostic& diagnostic, std::string text, Span place = {});

/// Finds the host's source lines for the sites of a trace.
class HostPlaces {
public:
    explicit HostPlaces(const std::vector<RecordedSite>& sites) : sites_(sites) {}

    /// Puts a source line in place of each site, or else names the function and the library.
    void locate(Diagnostic& diagnostic);
    /// "blur.c:42"; empty without debug information.
    std::string short_name(SiteId site);

private:
    /// Of the binary that holds one of a site's callers.
    const DebugInfo& debug_info(SiteId site, uint32_t caller);
    /// Those in the program's own source, innermost first.
    std::vector<SourceLine> own_lines(SiteId site);
    std::string functions_of(SiteId site);
    Span quote(const SourceLine& place);

    const std::vector<RecordedSite>& sites_;
    std::map<std::string, DebugInfo> binaries_;
    std::map<Path, SourcePtr> sources_;
};

}  // namespace clpipe::capture
