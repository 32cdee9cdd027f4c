#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/source.hpp"

namespace clpipe {

enum class ExitStatus { ok = 0, wrong_result = 1, invalid = 2, broken = 3, no_device = 4, skipped = 77 };

enum class Severity { error, warning };

struct Remark {
    enum class Kind { note, help };
    Kind kind = Kind::note;
    std::string message;
    Span span;
};

/// Built in one expression: `error("some-code", span, "what is wrong").help("what to do")`.
struct Diagnostic {
    Severity severity = Severity::error;
    /// Stable, and described under docs/diagnostics.
    std::string code;
    std::string message;
    Span span;
    std::vector<Remark> remarks;
    ExitStatus status = ExitStatus::invalid;

    Diagnostic& note(std::string text, Span place = {});
    Diagnostic& help(std::string text);
    /// Offers the candidate nearest to `word`, or else lists the candidates if they are few.
    Diagnostic& suggest(std::string_view word, const std::vector<std::string>& candidates);
    Diagnostic& exits(ExitStatus with);
};

Diagnostic error(std::string code, Span span, std::string message);
Diagnostic warning(std::string code, Span span, std::string message);

/// Abandons one unit of work, such as a declaration, a step or a run.
class Failure : public std::exception {
public:
    explicit Failure(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}
    const char* what() const noexcept override { return diagnostic_.message.c_str(); }
    const Diagnostic& diagnostic() const { return diagnostic_; }

private:
    Diagnostic diagnostic_;
};

/// Abandons work that depends on something already reported, so that one mistake gives one error.
class AlreadyReported : public std::exception {};

[[noreturn]] void fail(const Diagnostic& diagnostic);

class Diagnostics {
public:
    /// An exact repeat is dropped.
    void add(const Diagnostic& diagnostic);
    /// Records what could not be checked and why, so that it never counts as passed.
    void not_checked(const std::string& what);
    void merge(const Diagnostics& other);

    /// Runs `work` and keeps its failure, if any. True when it finished.
    template <typename Work>
    bool attempt(const Work& work) {
        try {
            work();
            return true;
        } catch (const Failure& failure) {
            add(failure.diagnostic());
        } catch (const AlreadyReported&) {
            return false;
        }
        return false;
    }

    const std::vector<Diagnostic>& all() const { return all_; }
    const std::vector<std::string>& unchecked() const { return unchecked_; }
    size_t error_count() const { return error_count_; }
    size_t warning_count() const { return all_.size() - error_count_; }
    bool has_errors() const { return error_count_ > 0; }
    /// The highest status among the errors.
    ExitStatus status() const;

private:
    std::vector<Diagnostic> all_;
    std::vector<std::string> unchecked_;
    std::unordered_set<std::string> seen_;
    size_t error_count_ = 0;
};

}  // namespace clpipe
