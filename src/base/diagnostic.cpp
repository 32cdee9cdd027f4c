#include "base/diagnostic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <stdexcept>
#include <utility>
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

Diagnostic error(Code code, Span span, std::string message) {
    return {Severity::error, code, std::move(message), std::move(span), {}, ExitStatus::invalid};
}

Diagnostic warning(Code code, Span span, std::string message) {
    return {Severity::warning, code, std::move(message), std::move(span), {}, ExitStatus::ok};
}

void fail(const Diagnostic& diagnostic) {
    throw Failure(diagnostic);
}

Diagnostic in_calls(Diagnostic diagnostic, const std::vector<Span>& calls) {
    std::vector<Remark>& remarks = diagnostic.remarks;
    for (const Span& call : calls) {
        // No file calls itself, so a place in the caller's file is the call's own.
        if (diagnostic.span.file == call.file || std::ranges::count(remarks, call, &Remark::span) > 0)
            continue;
        remarks.insert(std::ranges::find(remarks, Remark::Kind::help, &Remark::kind),
                       {Remark::Kind::note, "called from here", call});
    }
    return diagnostic;
}

void fail_unless_allowed(const Diagnostic& diagnostic, const AllowList& allow) {
    if (!allow.covers(diagnostic.code)) fail(diagnostic);
}

std::string cause_of(const Diagnostic& diagnostic) {
    return fmt::format("{} {} {}\n", diagnostic.code.name(), static_cast<int>(diagnostic.severity),
                       diagnostic.span ? diagnostic.span.where() : "");
}

void Diagnostics::add(const Diagnostic& diagnostic) {
    if (!seen_.insert(cause_of(diagnostic) + diagnostic.message).second) return;
    all_.push_back(diagnostic);
    if (diagnostic.severity == Severity::error) ++error_count_;
    if (listener_) listener_(diagnostic);
}

uint64_t Diagnostics::report(const Diagnostic& diagnostic, const AllowList& allow, Folding folding) {
    return allow.covers(diagnostic.code) ? 0 : fold(diagnostic, allow, folding);
}

uint64_t Diagnostics::insist(Diagnostic diagnostic, const AllowList& allow, Folding folding) {
    if (allow.covers(diagnostic.code)) diagnostic.note("`allow` cannot silence this");
    return fold(diagnostic, allow, folding);
}

uint64_t Diagnostics::fold(const Diagnostic& diagnostic, const AllowList& allow, Folding folding) {
    const SourceFile* file = folding.cause ? nullptr : diagnostic.span.file.get();
    const uint64_t count = ++repeats_[{allow.owner, diagnostic.code, diagnostic.severity, file,
                                       folding.cause.value_or(diagnostic.span.offset)}];
    if (count <= folding.most_shown) add(in_calls(diagnostic, allow.calls));
    return count;
}

Diagnostics Diagnostics::continued(Warn listener) const {
    Diagnostics next;
    next.repeats_ = repeats_;
    next.listener_ = std::move(listener);
    return next;
}

void Diagnostics::sort_by_line(const SourceFile& file) {
    std::ranges::stable_sort(all_, {}, [&](const Diagnostic& each) {
        return each.span && each.span.file->name() == file.name() ? each.span.line() : 0;
    });
}

void Diagnostics::not_checked(const std::string& what) {
    if (seen_.insert('\n' + what).second) unchecked_.push_back(what);
}

void Diagnostics::left_to_run(const std::string& what) {
    not_checked(what);
    left_to_run_.insert(what);
}

void Diagnostics::drop_what_the_run_checks() {
    std::erase_if(unchecked_, [&](const std::string& each) { return left_to_run_.contains(each); });
}

void Diagnostics::revise(const std::function<bool(Diagnostic&)>& change) {
    error_count_ = 0;
    for (Diagnostic& each : std::exchange(all_, {})) {
        if (!change(each)) continue;
        if (each.severity == Severity::error) ++error_count_;
        all_.push_back(std::move(each));
    }
}

void Diagnostics::contain(const std::function<void()>& work) {
    try {
        if (!attempt(work) && !has_errors()) throw std::logic_error("it gave up without a reason");
    } catch (const std::bad_alloc&) {
        add(error("out-of-host-memory", {}, "the host ran out of memory")
                .help("use smaller buffers, or process the data in pieces with `offset` and `append`")
                .exits(ExitStatus::broken));
    } catch (const std::exception& problem) {
        add(error("internal-error", {}, std::string("clpipe failed unexpectedly: ") + problem.what())
                .help("this is a fault in clpipe; please report it with the pipeline")
                .exits(ExitStatus::broken));
    }
}

const Diagnostic* Diagnostics::first_error() const {
    const auto found = std::ranges::find(all_, Severity::error, &Diagnostic::severity);
    return found == all_.end() ? nullptr : &*found;
}

void Diagnostics::merge(const Diagnostics& other) {
    for (const Diagnostic& each : other.all_) add(each);
    for (const std::string& each : other.unchecked_) not_checked(each);
}

Diagnostics Diagnostics::take_news(const Diagnostics& other) {
    const size_t known = all_.size();
    const size_t known_unchecked = unchecked_.size();
    merge(other);
    Diagnostics news;
    for (size_t i = known; i < all_.size(); ++i) news.add(all_[i]);
    for (size_t i = known_unchecked; i < unchecked_.size(); ++i) news.not_checked(unchecked_[i]);
    return news;
}

ExitStatus Diagnostics::status() const {
    ExitStatus highest = ExitStatus::ok;
    for (const Diagnostic& each : all_) {
        if (each.severity == Severity::error) highest = std::max(highest, each.status);
    }
    return highest;
}

}  // namespace clpipe
