#include "base/catalog.hpp"

#include "base/code.hpp"
#include "base/embedded.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

void add_sections(std::string_view page, std::vector<CatalogEntry>& entries) {
    constexpr std::string_view marker = "\n## ";
    for (size_t at = page.find(marker); at != std::string_view::npos;) {
        const size_t heading = at + marker.size();
        const size_t text = std::min(page.find('\n', heading), page.size());
        at = page.find(marker, text);
        entries.push_back({page.substr(heading, text - heading), trimmed(page.substr(text, at - text))});
    }
}

}  // namespace

const std::vector<CatalogEntry>& catalog() {
    static const std::vector<CatalogEntry> entries = [] {
        std::vector<CatalogEntry> found;
        for (const EmbeddedFile& file : embedded_files()) {
            if (file.path.starts_with("docs/diagnostics/") && !file.path.ends_with("README.md")) {
                add_sections(file.text, found);
            }
        }
        return found;
    }();
    return entries;
}

std::vector<std::string> diagnostic_codes() {
    return {Code::all.begin(), Code::all.end()};
}

const CatalogEntry* find_in_catalog(std::string_view key) {
    const std::string wanted = lower_case(key);
    for (const CatalogEntry& entry : catalog()) {
        const std::string heading = lower_case(entry.heading);
        if (heading == wanted || heading.starts_with(wanted + " (") ||
            heading.ends_with(" (" + wanted + ")")) {
            return &entry;
        }
    }
    return nullptr;
}

}  // namespace clpipe
