#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "base/code.hpp"
#include "base/source.hpp"

// The base folder has what every stage needs and none owns: places in source text, diagnostics and the
// policy on them, text for people, and files that are written whole or not at all.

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
    Code code = "internal-error";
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

Diagnostic error(Code code, Span span, std::string message);
Diagnostic warning(Code code, Span span, std::string message);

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

/// Takes a warning from code that does not know which step it works for.
using Warn = std::function<void(const Diagnostic&)>;

/// The codes that `allow` silences in one step, or in the declarations. It has those of the blocks
/// around the step, of the file and of the command line too.
struct AllowList {
    std::vector<Code> codes;
    /// Tells the steps apart, so that each reports a cause once. 0 is the declarations.
    uint32_t owner = 0;
    /// The `call` steps that the owner is inside, innermost first. Its findings cite them.
    std::vector<Span> calls;

    bool covers(Code code) const { return std::find(codes.begin(), codes.end(), code) != codes.end(); }
};

/// Notes each of `calls` that the diagnostic does not show yet.
Diagnostic in_calls(Diagnostic diagnostic, const std::vector<Span>& calls);

/// Like `fail`, for a rule that the user may waive.
void fail_unless_allowed(const Diagnostic& diagnostic, const AllowList& allow);

/// Which of a step's findings with one code count as the same, and how many of those are shown.
struct Folding {
    /// By default the place in the source tells causes apart.
    std::optional<uint64_t> cause;
    uint64_t most_shown = 1;
};

/// Equal for diagnostics that have one cause, whatever their figures: in the passes of a loop, in the
/// cases of a file, or on several devices.
std::string cause_of(const Diagnostic& diagnostic);

/// What has been found, and the one policy on what a user sees of it.
///
/// A finding that the work can go on from, such as a rule's, goes through `report`, where `allow`
/// silences it and repeats fold. What leaves nothing to run, or is the verdict of the pipeline's own
/// checks, goes through `add` or `insist`, where `allow` has no say. What nothing could judge goes
/// to `not_checked`.
class Diagnostics {
public:
    /// Only an exact repeat is dropped.
    void add(const Diagnostic& diagnostic);
    /// Gives how often the step has had this cause by now; 0 when it is allowed.
    uint64_t report(const Diagnostic& diagnostic, const AllowList& allow, Folding folding = {});
    /// Folds like `report`, but `allow` only earns a note that it does not apply.
    uint64_t insist(Diagnostic diagnostic, const AllowList& allow, Folding folding = {});
    /// Records what could not be checked and why, so that it never counts as passed.
    void not_checked(const std::string& what);
    /// The same for what a run checks as it goes. It stays listed only if no run follows.
    void left_to_run(const std::string& what);
    /// Forgets those, since a run is about to start.
    void drop_what_the_run_checks();
    void merge(const Diagnostics& other);
    /// Merges `other`, and gives what was not here before.
    Diagnostics take_news(const Diagnostics& other);
    /// `change` may alter each diagnostic, and drops it by giving false.
    void revise(const std::function<bool(Diagnostic&)>& change);

    /// An empty list for the next stage, which does not repeat what this one has shown. `listener`
    /// hears of each diagnostic as it is added.
    Diagnostics continued(Warn listener = {}) const;
    /// Puts the diagnostics in the order of their lines in `file`, after those in other files.
    void sort_by_line(const SourceFile& file);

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

    /// Like `attempt`, but also keeps a lack of memory and clpipe's own faults. For the outermost level.
    void contain(const std::function<void()>& work);

    const std::vector<Diagnostic>& all() const { return all_; }
    const std::vector<std::string>& unchecked() const { return unchecked_; }
    size_t error_count() const { return error_count_; }
    size_t warning_count() const { return all_.size() - error_count_; }
    bool has_errors() const { return error_count_ > 0; }
    /// Null when there is none.
    const Diagnostic* first_error() const;
    /// The highest status among the errors.
    ExitStatus status() const;

private:
    uint64_t fold(const Diagnostic& diagnostic, const AllowList& allow, Folding folding);

    std::vector<Diagnostic> all_;
    std::vector<std::string> unchecked_;
    std::unordered_set<std::string> left_to_run_;
    std::unordered_set<std::string> seen_;
    /// By step, code, severity, file and offset; or with no file, and the caller's cause.
    std::map<std::tuple<uint32_t, Code, Severity, const SourceFile*, uint64_t>, uint64_t> repeats_;
    size_t error_count_ = 0;
    Warn listener_;
};

}  // namespace clpipe
