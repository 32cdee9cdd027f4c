#include "execute/sanitize/sanitizer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "execute/sanitize/finding.hpp"
#include "execute/sanitize/stray_reads.hpp"

namespace clpipe {
namespace {

/// The findings of one run, with repeats folded.
class SanitizerFindings {
public:
    void add(SanitizerFinding finding, const Step& step, const WalkState& state) {
        const auto same = std::find_if(folded_.begin(), folded_.end(), [&](const Folded& earlier) {
            return earlier.step == &step && is_repeat(earlier.finding, finding);
        });
        if (same != folded_.end()) {
            ++same->count;
        } else {
            folded_.push_back({std::move(finding), &step, state.position(), launches_});
        }
    }

    void end_launch() { ++launches_; }

    void report(Diagnostics& diagnostics) const {
        const auto is_cause = [](const Folded& one) { return !one.finding.may_be_echo; };
        const auto cause = std::find_if(folded_.begin(), folded_.end(), is_cause);
        for (const Folded& one : folded_) {
            const bool is_echo = !is_cause(one) && cause != folded_.end() && one.launch >= cause->launch;
            if (is_echo || one.step->allow.covers(one.finding.diagnostic.code)) continue;
            diagnostics.add(described(one));
        }
    }

private:
    struct Folded {
        SanitizerFinding finding;
        const Step* step = nullptr;
        /// Of its first occurrence.
        std::string position;
        uint64_t launch = 0;
        uint64_t count = 1;
    };

    /// A race is logged from either of its two places, and an overrun of an array in two ways.
    static bool is_repeat(const SanitizerFinding& a, const SanitizerFinding& b) {
        const bool same_memory = a.memory == b.memory || a.memory.empty() || b.memory.empty();
        const auto cites = [](const Diagnostic& one, const Span& place) {
            return one.span == place ||
                   std::any_of(one.remarks.begin(), one.remarks.end(),
                               [&](const Remark& remark) { return remark.span == place; });
        };
        return a.diagnostic.code == b.diagnostic.code && same_memory &&
               cites(a.diagnostic, b.diagnostic.span) && cites(b.diagnostic, a.diagnostic.span);
    }

    static Diagnostic described(const Folded& one) {
        Diagnostic diagnostic = one.finding.diagnostic;
        const std::string pass = one.position.empty() ? "" : " (" + one.position + ")";
        diagnostic.note(fmt::format("in step '{}'{}", one.step->label, pass), one.step->span);
        if (one.count > 1) diagnostic.note(fmt::format("this is the first of {} like it", one.count));
        std::stable_partition(diagnostic.remarks.begin(), diagnostic.remarks.end(),
                              [](const Remark& remark) { return remark.kind == Remark::Kind::note; });
        return diagnostic;
    }

    std::vector<Folded> folded_;
    uint64_t launches_ = 0;
};

/// Oclgrind takes pixels for uninitialised at random, and what is computed from them too.
bool reads_images(const KernelInfo& kernel) {
    return std::any_of(kernel.parameters.begin(), kernel.parameters.end(), [](const Parameter& parameter) {
        return parameter.kind == Parameter::Kind::image && parameter.usage.may_read;
    });
}

class Sanitizer : public Observer {
public:
    explicit Sanitizer(Oclgrind& oclgrind) : oclgrind_(&oclgrind) {}

    void begin(ObservedRun& run) override {
        pipeline_ = &run.pipeline();
        discard_log();
        cushion_.emplace();
    }

    void end(ObservedRun& run) override {
        Diagnostics& diagnostics = run.diagnostics();
        cushion_.reset();
        // The findings come first, since they explain a wrong result.
        Diagnostics all;
        findings_.report(all);
        if (read_an_image_) {
            all.not_checked(
                "uninitialised values, from the first kernel that reads an image: Oclgrind cannot tell");
        }
        all.merge(diagnostics);
        diagnostics = std::move(all);
    }

private:
    void after(const Command& command, WalkState& state, ObservedRun& memory) override {
        const auto* launch = std::get_if<Launch>(&command.work);
        if (launch == nullptr) return discard_log();
        const SanitizedLaunch from{*pipeline_, *launch, memory};
        read_an_image_ = read_an_image_ || reads_images(*pipeline_->kernels[launch->kernel].info);
        oclgrind_->take_entries([&](const LogEntry& entry) {
            if (read_an_image_ && entry.is_about_uninitialised()) return;
            if (auto finding = interpret(entry, from))
                findings_.add(std::move(*finding), *command.step, state);
        });
        findings_.end_launch();
    }

    /// What clpipe's own kernels do, such as filling a read-only buffer, is no finding.
    void discard_log() {
        oclgrind_->take_entries([](const LogEntry& /*entry*/) {});
    }

    Oclgrind* oclgrind_;
    std::optional<StrayReadCushion> cushion_;
    const Pipeline* pipeline_ = nullptr;
    SanitizerFindings findings_;
    bool read_an_image_ = false;
};

}  // namespace

std::unique_ptr<Observer> make_sanitizer(Oclgrind& oclgrind) {
    return std::make_unique<Sanitizer>(oclgrind);
}

}  // namespace clpipe
