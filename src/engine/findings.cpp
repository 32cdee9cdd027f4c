#include "engine/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace clpipe {

void Findings::add(const std::string& label, const Diagnostics& diagnostics) {
    ++variant_count_;
    std::unordered_map<std::string, size_t> repeats;
    for (const Diagnostic& each : diagnostics.all()) {
        const std::string kind = cause_of(each);
        const auto [entry, is_new] =
            index_.emplace(fmt::format("{} {}", kind, repeats[kind]++), causes_.size());
        if (is_new) causes_.push_back({each, {}});
        causes_[entry->second].sightings.push_back({label, each.message});
    }
    for (const std::string& each : diagnostics.unchecked()) unchecked_.not_checked(each);
}

std::string Findings::labels_text(const std::vector<Sighting>& sightings) {
    std::vector<std::string> labels;
    labels.reserve(sightings.size());
    for (const Sighting& each : sightings) labels.push_back("'" + each.label + "'");
    return short_listing(std::move(labels), 8);
}

void Findings::add_notes(Diagnostic& diagnostic, const std::vector<Sighting>& sightings) const {
    const auto differs = [&](const Sighting& each) { return each.message != diagnostic.message; };
    const bool varies = std::any_of(sightings.begin(), sightings.end(), differs);
    if (!varies && sightings.size() == variant_count_) return;
    if (variant_ == Variant::parameter_case) {
        diagnostic.note(fmt::format("in case{} {}{}", sightings.size() > 1 ? "s" : "", labels_text(sightings),
                                    varies ? "; the figures are those of the first" : ""));
        return;
    }
    // Each device has limits of its own, which the reader needs. Most messages name their device.
    std::vector<Sighting> alike;
    std::remove_copy_if(sightings.begin(), sightings.end(), std::back_inserter(alike), differs);
    const auto names_device = [](const Sighting& each) {
        return each.message.find(each.label) != std::string::npos;
    };
    if (alike.size() > 1 || !names_device(alike[0])) diagnostic.note("on " + labels_text(alike));
    for (const Sighting& each : sightings) {
        if (!differs(each)) continue;
        diagnostic.note(names_device(each) ? each.message
                                           : fmt::format("on '{}', {}", each.label, each.message));
    }
}

Diagnostics Findings::folded() const {
    Diagnostics result;
    for (const Cause& cause : causes_) {
        Diagnostic diagnostic = cause.first;
        add_notes(diagnostic, cause.sightings);
        result.add(diagnostic);
    }
    result.merge(unchecked_);
    return result;
}

}  // namespace clpipe
