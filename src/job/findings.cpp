#include "job/findings.hpp"

#include <fmt/format.h>

#include "base/words.hpp"

namespace clpipe {

void Findings::add(const std::string& label, const Diagnostics& diagnostics) {
    ++variant_count_;
    std::unordered_map<std::string, size_t> repeats;
    for (const Diagnostic& each : diagnostics.all()) {
        std::string key = each.code + '\n' + (each.span ? each.span.where() : "") + '\n';
        key += variant_ == Variant::device ? each.message : std::to_string(repeats[key]++);
        const auto [entry, is_new] = index_.emplace(key, causes_.size());
        if (is_new) causes_.push_back({each, {}});
        Cause& cause = causes_[entry->second];
        // One code can be a warning near a limit and an error past it.
        if (each.severity == Severity::error && cause.first.severity == Severity::warning) cause = {each, {}};
        cause.labels.push_back(label);
        cause.varies = cause.varies || each.message != cause.first.message;
    }
    for (const std::string& each : diagnostics.unchecked()) unchecked_.not_checked(each);
}

std::string Findings::variants_note(const Cause& cause) const {
    constexpr size_t most_named = 8;
    std::vector<std::string> labels;
    for (size_t i = 0; i < std::min(cause.labels.size(), most_named); ++i) {
        labels.push_back("'" + cause.labels[i] + "'");
    }
    if (cause.labels.size() > most_named) {
        labels.push_back(fmt::format("{} more", cause.labels.size() - most_named));
    }
    if (variant_ == Variant::device) return "on " + listing(labels);
    return fmt::format("in case{} {}{}", labels.size() > 1 ? "s" : "", listing(labels),
                       cause.varies ? "; the figures are those of the first" : "");
}

Diagnostics Findings::folded() const {
    Diagnostics result;
    for (const Cause& cause : causes_) {
        Diagnostic diagnostic = cause.first;
        if (cause.varies || cause.labels.size() < variant_count_) diagnostic.note(variants_note(cause));
        result.add(diagnostic);
    }
    result.merge(unchecked_);
    return result;
}

}  // namespace clpipe
