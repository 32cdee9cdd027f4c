#include "base/diagnostic.hpp"

#include <algorithm>

#include "base/words.hpp"

namespace clpipe {

Diagnostic& Diagnostic::note(std::string text, Span place) {
    remarks.push_back({Remark::Kind::note, std::move(text), std::move(place)});
    return *this;
}

Diagnostic& Diagnostic::help(std::string text) {
    remarks.push_back({Remark::Kind::help, std::move(text), {}});
    return *this;
}

Diagnostic& Diagnostic::suggest(std::string_view word, const std::vector<std::string>& candidates) {
    constexpr size_t most_listed = 20;
    if (const auto match = nearest(word, candidates)) return help("did you mean '" + *match + "'?");
    if (candidates.empty() || candidates.size() > most_listed) return *this;
    return help((candidates.size() == 1 ? "the only choice is " : "the choices are ") + listing(candidates));
}

Diagnostic& Diagnostic::exits(ExitStatus with) {
    status = with;
    return *this;
}

Diagnostic error(std::string code, Span span, std::string message) {
    return {Severity::error, std::move(code), std::move(message), std::move(span), {}, ExitStatus::invalid};
}

Diagnostic warning(std::string code, Span span, std::string message) {
    return {Severity::warning, std::move(code), std::move(message), std::move(span), {}, ExitStatus::ok};
}

void fail(const Diagnostic& diagnostic) {
    throw Failure(diagnostic);
}

void Diagnostics::add(const Diagnostic& diagnostic) {
    const std::string place = diagnostic.span ? diagnostic.span.where() : "";
    if (!seen_.insert(diagnostic.code + '\n' + place + '\n' + diagnostic.message).second) return;
    all_.push_back(diagnostic);
    if (diagnostic.severity == Severity::error) ++error_count_;
}

void Diagnostics::not_checked(const std::string& what) {
    if (seen_.insert('\n' + what).second) unchecked_.push_back(what);
}

void Diagnostics::merge(const Diagnostics& other) {
    for (const Diagnostic& each : other.all_) add(each);
    for (const std::string& each : other.unchecked_) not_checked(each);
}

ExitStatus Diagnostics::status() const {
    ExitStatus highest = ExitStatus::ok;
    for (const Diagnostic& each : all_) {
        if (each.severity == Severity::error) highest = std::max(highest, each.status);
    }
    return highest;
}

}  // namespace clpipe
