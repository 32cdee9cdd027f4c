#include "execute/sanitize/sanitizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "execute/sanitize/finding.hpp"

namespace clpipe {
namespace {

bool has_word(std::string_view text, std::string_view word) {
    const auto is_letter_at = [&](size_t at) {
        return at < text.size() &&
               (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        if (!is_letter_at(at - 1) && !is_letter_at(at + word.size())) return true;
    }
    return false;
}

/// Oclgrind takes pixels and the sizes of images for uninitialised at random.
bool reads_images(const SanitizedLaunch& from) {
    const bool asks_size = from.program().source.text.find("get_image_") != std::string::npos;
    return std::ranges::any_of(from.kernel().parameters, [&](const Parameter& parameter) {
        return parameter.kind == Parameter::Kind::image && (parameter.usage.may_read || asks_size);
    });
}

/// Something in `source` that makes Oclgrind 21.10 take written values for uninitialised. It does so
/// for the twelfth lane of a swizzle, and keeps wrong records of what these functions write.
std::optional<std::string> misleading_word(std::string_view source) {
    for (const char* word : {"char16", "uchar16", "short16", "ushort16", "int16", "uint16", "long16",
                             "ulong16", "float16", "double16", "async_work_group_strided_copy", "atomic_xchg",
                             "atom_xchg", "fract", "modf", "sincos", "frexp", "lgamma_r", "remquo"}) {
        if (has_word(source, word)) return word;
    }
    const bool stores_halves = source.find("vstore_half") != std::string_view::npos;
    if (stores_halves && has_word(source, "double")) return "vstore_half and double";
    return {};
}

bool has_padding(const Type& type) {
    uint64_t used = 0;
    for (const Member& leaf : leaves_of(type)) used += leaf.type->size;
    return used < type->size;
}

/// What to list as not checked for an entry that correct code also causes; nothing for a real fault.
std::optional<std::string> doubt_about(const LogEntry& entry, const Touched& touched,
                                       const SanitizedLaunch& from) {
    using Operation = LoggedAccess::Operation;
    if (entry.kind == LogEntry::Kind::uninitialised_store &&
        entry.access.operation == Operation::struct_copy &&
        (touched.resource == nullptr || has_padding(touched.resource->layout.type))) {
        return fmt::format(
            "the unwritten bytes of the struct that is copied at {}: they may be padding or unused members",
            from.place_of(entry.access).where());
    }
    if (entry.kind != LogEntry::Kind::race || !entry.other) return {};
    for (const auto& [one, other] :
         {std::pair(&entry.access, &*entry.other), std::pair(&*entry.other, &entry.access)}) {
        if (one->operation == Operation::load && other->operation == Operation::compare_exchange) {
            return fmt::format(
                "whether the read at {} races with atomic_cmpxchg: a compare-and-swap loop starts with such "
                "a read",
                from.place_of(*one).where());
        }
    }
    return {};
}

/// The findings of one launch, one for each cause, in the order of the log.
class LaunchFindings {
public:
    struct Counted {
        SanitizerFinding finding;
        uint64_t count = 1;
    };

    void add(SanitizerFinding finding) {
        const auto same =
            std::ranges::find_if(all, [&](const Counted& one) { return one.finding.cause == finding.cause; });
        if (same == all.end()) return all.push_back({std::move(finding)});
        ++same->count;
        if (finding.crosses_groups && !same->finding.crosses_groups) same->finding = std::move(finding);
    }

    std::vector<Counted> all;
};

class Sanitizer : public Observer {
public:
    explicit Sanitizer(Oclgrind& oclgrind) : oclgrind_(&oclgrind) {}

    void begin(ObservedRun& run) override {
        discard_log();
        for (const std::string& check : oclgrind_->checks_left_out()) run.diagnostics().not_checked(check);
    }

    void after(const Command& command, WalkState& state, ObservedRun& run) override {
        const auto* launch = std::get_if<Launch>(&command.work);
        if (launch != nullptr && launch->on_host)
            run.diagnostics().not_checked(
                "the memory accesses of host functions: Oclgrind runs only kernels; try --guard");
        if (launch == nullptr || launch->on_host) return discard_log();
        const SanitizedLaunch from{*launch, run};
        note_blind_spots(from);
        LaunchFindings faults;
        LaunchFindings uninitialised;
        std::optional<Diagnostic> failure;
        oclgrind_->take_entries([&](const LogEntry& entry) {
            if (entry.is_about_uninitialised() && blind_spot_)
                return run.diagnostics().not_checked(*blind_spot_);
            const Touched touched = touched_by(entry, from);
            if (const auto doubt = doubt_about(entry, touched, from))
                return run.diagnostics().not_checked(*doubt);
            SanitizerFinding finding = finding_of(entry, touched, from);
            if (entry.kind == LogEntry::Kind::failure) {
                failure = finding.diagnostic;
            } else {
                (entry.is_about_uninitialised() ? uninitialised : faults).add(std::move(finding));
            }
        });
        const Step& step = *command.step;
        had_fault_ = had_fault_ || !faults.all.empty();
        report(faults, step, state, run.diagnostics());
        // What a stray or early read gave also counts as uninitialised, so these would only be echoes.
        if (!had_fault_) {
            report(uninitialised, step, state, run.diagnostics());
        } else if (!uninitialised.all.empty()) {
            run.diagnostics().not_checked(
                "uninitialised values, after the first finding of another kind, which can cause them");
        }
        // Later steps would see half-written results.
        if (failure) fail(in_step(*failure, step, state.position()));
    }

    void end(ObservedRun& run) override {
        for (const auto& [cause, tally] : tallies_) {
            if (tally.launches == 1) continue;
            run.diagnostics().add(
                error(tally.code, tally.place,
                      fmt::format("this came back in {} launches of step '{}', up to {}: the one "
                                  "shown was the first of {} like it",
                                  tally.launches, tally.step->label, tally.last_position, tally.count))
                    .exits(ExitStatus::wrong_result));
        }
    }

private:
    /// How often a finding that is shown has come up in the passes of its step.
    struct Tally {
        Code code;
        Span place;
        const Step* step = nullptr;
        std::string last_position;
        uint64_t launches = 0;
        uint64_t count = 0;
    };

    /// Oclgrind's mistakes spread through the buffers, so they hold for all later launches too.
    void note_blind_spots(const SanitizedLaunch& from) {
        if (!kernels_seen_.insert(from.launch.kernel).second) return;
        const auto because = [&](const std::string& reason) {
            return fmt::format("uninitialised values, from kernel '{}' on: Oclgrind loses track of them {}",
                               from.kernel().name, reason);
        };
        if (!read_an_image_ && reads_images(from)) {
            read_an_image_ = true;
            blind_spot_ = because("when a kernel reads an image or its size");
            // An unwritten pixel can pass for a written one too, so silence proves nothing.
            from.run.diagnostics().not_checked(*blind_spot_);
        }
        if (blind_spot_) return;
        if (const auto word = misleading_word(from.program().source.text))
            blind_spot_ = because("in a program that uses " + *word);
    }

    void report(const LaunchFindings& findings, const Step& step, const WalkState& state,
                Diagnostics& diagnostics) {
        for (const auto& [finding, count] : findings.all) {
            const std::string position = state.position();
            Diagnostic shown = in_step(finding.diagnostic, step, position, count);
            if (diagnostics.report(shown, step.allow, {finding.cause}) == 0) continue;
            Tally& tally =
                tallies_.try_emplace({step.id, finding.cause}, Tally{shown.code, shown.span, &step, ""})
                    .first->second;
            tally.last_position = position;
            ++tally.launches;
            tally.count += count;
        }
    }

    static Diagnostic in_step(Diagnostic diagnostic, const Step& step, const std::string& position,
                              uint64_t count = 1) {
        const std::string pass = position.empty() ? "" : " (" + position + ")";
        diagnostic.note(fmt::format("in step '{}'{}", step.label, pass), step.span);
        if (count > 1) diagnostic.note(fmt::format("this is the first of {} like it in the launch", count));
        std::stable_partition(diagnostic.remarks.begin(), diagnostic.remarks.end(),
                              [](const Remark& remark) { return remark.kind == Remark::Kind::note; });
        return diagnostic;
    }

    /// What clpipe's own kernels do, such as filling a read-only buffer, is no finding.
    void discard_log() {
        oclgrind_->take_entries([](const LogEntry& /*entry*/) {});
    }

    Oclgrind* oclgrind_;
    std::set<uint32_t> kernels_seen_;
    /// Why Oclgrind's entries about uninitialised values can no longer be believed.
    std::optional<std::string> blind_spot_;
    bool read_an_image_ = false;
    bool had_fault_ = false;
    /// By step and cause.
    std::map<std::pair<uint32_t, uint64_t>, Tally> tallies_;
};

}  // namespace

std::unique_ptr<Observer> make_sanitizer(Oclgrind& oclgrind) {
    return std::make_unique<Sanitizer>(oclgrind);
}

void blame_simulator(Diagnostic& diagnostic, const Pipeline& pipeline) {
    if (diagnostic.code == "mismatch")
        diagnostic.note("Oclgrind computed this, and may be wrong; confirm it without --sanitize");
    constexpr auto about_the_device = std::to_array<Code>(
        {"allocation-size", "build-options", "constant-argument-count", "constant-buffer-size",
         "constant-table-size", "driver-error", "group-side", "group-size", "image-argument-count",
         "image-size", "kernel-not-built", "language-version", "local-memory-size", "missing-feature",
         "parameter-bytes", "sampler-count", "sub-buffer-alignment", "total-memory",
         "unsupported-image-format"});
    const bool libclang_accepts = std::ranges::all_of(pipeline.programs, [](const Program& program) {
        return program.info && program.info->errors.empty();
    });
    const bool is_simulators =
        diagnostic.code == "compile-error"
            ? libclang_accepts
            : std::ranges::find(about_the_device, diagnostic.code) != about_the_device.end();
    if (diagnostic.severity != Severity::error || !is_simulators) return;
    // The advice of the original is for a user who is at fault, and a driver's error code says nothing here.
    std::erase_if(diagnostic.remarks, [&](const Remark& remark) {
        return remark.kind == Remark::Kind::help || diagnostic.code == "driver-error";
    });
    diagnostic.message =
        fmt::format("Oclgrind cannot run this pipeline ({}): {}", diagnostic.code.name(), diagnostic.message);
    diagnostic.code = "sanitizer-failed";
    diagnostic.help("a real device may well run it; `--guard` and `--check-nan` work on any device")
        .exits(ExitStatus::broken);
}

}  // namespace clpipe
