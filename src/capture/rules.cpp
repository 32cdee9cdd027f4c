// There is no second set of rules. The capture is written as a pipeline in memory, the engine checks that,
// and each finding is moved from its line in that text to the call that the line came from.

#include "capture/rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/catalog.hpp"
#include "base/words.hpp"
#include "capture/arguments.hpp"
#include "capture/drafter.hpp"
#include "engine/engine.hpp"
#include "engine/findings.hpp"

namespace clpipe::capture {
namespace {

std::vector<const Operation*> operations_to_check(const History& history) {
    std::vector<const Operation*> operations;
    for (const Operation& each : history.operations) {
        const bool is_snapshot =
            each.kind == Operation::Kind::left || (each.kind == Operation::Kind::found && !each.is_mapped);
        // A program may map memory just to have some that is pinned.
        const bool is_map = each.kind == Operation::Kind::read && each.is_mapped;
        const bool was_probe = each.kind == Operation::Kind::refused &&
                               std::ranges::count(history.failures, each.site, &FailedCall::site) == 0;
        if (!is_snapshot && !is_map && !was_probe) operations.push_back(&each);
    }
    return operations;
}

class RuleDrafter : public PipelineDrafter {
public:
    RuleDrafter(const History& history, const DeviceProfile& device, const KernelChoice& chosen)
        : PipelineDrafter(operations_to_check(history)), device_(device), chosen_(chosen) {}

private:
    void describe_source(const CapturedSource& source, const std::string& /*name*/,
                         YamlOutput& entry) override {
        source.describe_in_place(entry);
    }

    void add(const Operation& operation) override {
        using Kind = Operation::Kind;
        const bool is_chosen = chosen_.empty() || (operation.kernel != nullptr &&
                                                   std::ranges::count(chosen_, operation.kernel->name) > 0);
        switch (operation.kind) {
            case Kind::launch:
                return is_chosen && operation.device == &device_ ? add_launch(operation)
                                                                 : assume_written(operation);
            case Kind::unknown:
                if (is_chosen && !operation.failed) draft_.omissions.emplace(operation.obstacle, &operation);
                return assume_written(operation);
            case Kind::copy: return add_copy(operation);
            case Kind::refused: declared(operation.area); return;
            case Kind::read:
                for (const Area& piece : declared(operation.area).pieces(operation.area)) {
                    DraftStep step;
                    YamlOutput form = YamlOutput::mapping({{"print", slice(piece, step)}});
                    add_step(std::move(form), std::move(step), operation);
                }
                return;
            default: return add_fill(operation, [](const Area&, uint64_t, DraftStep&) { return "0"; });
        }
    }

    void assume_written(const Operation& operation) {
        for (const TracedArgument& argument : operation.arguments) {
            if (argument.memory() == nullptr || !argument.memory()->obstacle.empty()) continue;
            DeclaredMemory& memory = declared(argument.memory()->whole.storage()->whole);
            memory.init = "0";
        }
    }

    const DeviceProfile& device_;
    const KernelChoice& chosen_;
};

/// The rules advise on a pipeline's keys, which a host program does not have.
void reword_for_host(Diagnostic& diagnostic) {
    static const std::map<std::string_view, const char*> host_advice{
        {"never-written", "write or fill it first, or make it with CL_MEM_COPY_HOST_PTR"},
        {"partly-written", "write or fill the rest first, or let the kernel write all of it"},
        {"access-conflict", "make it CL_MEM_READ_WRITE, or check the order of the arguments"},
        {"uneven-groups",
         "round the global size up and let the kernel skip the extra work-items, or pass no local size"}};
    const auto names_key = [](const Remark& remark) {
        return std::ranges::any_of(
            std::array{"`init", "`access", "`cover", "`require", "`swap", "`order", "`kind", "`std", "`copy",
                       "`defines", "`local", "`global:", " local("},
            [&](const char* key) { return remark.message.find(key) != std::string::npos; });
    };
    for (Remark& remark : diagnostic.remarks) {
        if (names_key(remark) && site_in(remark.span)) remark.message = "it was made here, with no data";
    }
    const auto advice = host_advice.find(diagnostic.code.name());
    std::erase_if(diagnostic.remarks, [&](const Remark& each) {
        return names_key(each) &&
               (advice != host_advice.end() || each.message.find("`local") == std::string::npos);
    });
    if (advice != host_advice.end()) diagnostic.help(advice->second);
}

/// One device's share of a capture, as a document.
class DraftCheck {
public:
    DraftCheck(const History& history, const DeviceProfile& device, const KernelChoice& chosen)
        : history_(history), device_(device), draft_(draft_for_rules(history, device, chosen)) {
        loaded_.document = parse_document("capture.yaml", write_yaml(draft_.yaml, ""), loaded_.diagnostics);
        if (!loaded_.document)
            throw std::logic_error("a capture gave no pipeline: " +
                                   loaded_.diagnostics.first_error()->message);
        size_t next = 0;
        map_steps(loaded_.document->steps, next);
        for (const ResourceDecl& each : loaded_.document->resources)
            made_on_[each.name.span.line()] = draft_.made.at(each.name.text);
        for (const SamplerDecl& each : loaded_.document->samplers)
            made_on_[each.name.span.line()] = draft_.made.at(each.name.text);
    }

    const DraftedPipeline& draft() const { return draft_; }

    Diagnostics check(const DeviceProfile& profile, const AllowList& allow) const {
        Request request;
        for (const Code code : allow.codes) request.allow.emplace_back(code.name());
        // The pipeline holds all memory at once, which the program need not.
        if (history_.peak_bytes <= profile.number("global_mem_size").value_or(0))
            request.allow.emplace_back("total-memory");
        // What a failed command has left unwritten is no second mistake.
        if (std::ranges::any_of(history_.operations, [](const Operation& each) {
                return each.failed && each.kind != Operation::Kind::refused;
            }))
            request.allow.insert(request.allow.end(), {"never-written", "partly-written"});
        Job job = check_offline(loaded_, request, {profile});
        if (&profile == &device_) check_as_built(job);
        Diagnostics result;
        for (Diagnostic each : job.diagnostics.all()) {
            // The driver has built these sources, and has the last word.
            if (&profile == &device_ &&
                std::ranges::count(std::to_array<Code>({"compile-error", "missing-feature",
                                                        "language-version", "undefined-function"}),
                                   each.code) > 0) {
                result.not_checked("a part of a source that the driver has built, and clpipe cannot read: " +
                                   each.message);
                continue;
            }
            move_to_host(each);
            result.report(each, allow, {std::hash<std::string>{}(places_key(each))});
        }
        const size_t unchecked = job.diagnostics.unchecked().size();
        job.diagnostics.drop_what_the_run_checks();
        if (job.diagnostics.unchecked().size() < unchecked)
            result.not_checked("the later passes of the longest loops");
        for (const std::string& each : job.diagnostics.unchecked()) result.not_checked(each);
        return result;
    }

private:
    void map_steps(const std::vector<StepDecl>& steps, size_t& next) {
        for (const StepDecl& step : steps) {
            if (next < draft_.origins.size()) origin_on_[step.span.line()] = draft_.origins[next++];
            if (const auto* loop = std::get_if<ForDecl>(&step.action)) map_steps(loop->body, next);
        }
    }

    void check_as_built(Job& job) const {
        std::vector<BuiltKernel> built(job.pipeline.kernels.size());
        for (const Step& step : job.pipeline.steps) {
            if (const auto* run = std::get_if<RunStep>(&step.action))
                built[run->kernel] = origin_of(step.span)->kernel->built;
        }
        check_built(job.pipeline, device_, job.dry, built, job.diagnostics);
    }

    const Operation* origin_of(const Span& span) const {
        const auto found =
            span.file == loaded_.document->source ? origin_on_.find(span.line()) : origin_on_.end();
        return found != origin_on_.end() ? found->second : nullptr;
    }

    Span host_span(const Span& span) const {
        if (span.file != loaded_.document->source) return span;
        if (const Operation* origin = origin_of(span)) return span_of(origin->site);
        const auto made = made_on_.find(span.line());
        return made != made_on_.end() ? span_of(made->second) : Span{};
    }

    void move_to_host(Diagnostic& diagnostic) const {
        const Operation* origin = origin_of(diagnostic.span);
        for (const Remark& remark : diagnostic.remarks)
            origin = origin != nullptr ? origin : origin_of(remark.span);
        diagnostic.span = host_span(diagnostic.span);
        for (Remark& remark : diagnostic.remarks) remark.span = host_span(remark.span);
        reword_for_host(diagnostic);
        if (origin == nullptr) return;
        const bool is_launch = origin->kind == Operation::Kind::launch;
        if (diagnostic.code == "out-of-bounds" && is_launch) note_smaller_elements(*origin, diagnostic);
        // To move undefined bytes does no harm by itself, and a benchmark does it on purpose.
        if (diagnostic.code == "never-written" && !is_launch) diagnostic.severity = Severity::warning;
    }

    /// Equal for the launches of one line that no loop has folded.
    static std::string places_key(const Diagnostic& diagnostic) {
        std::string key =
            fmt::format("{} {}", diagnostic.span ? diagnostic.span.file->name() : diagnostic.message,
                        diagnostic.span.offset);
        for (const Remark& remark : diagnostic.remarks)
            key += site_in(remark.span) ? fmt::format(" {}", remark.span.offset) : "";
        return key;
    }

    const History& history_;
    const DeviceProfile& device_;
    DraftedPipeline draft_;
    Loaded loaded_;
    std::map<uint32_t, const Operation*> origin_on_;
    std::map<uint32_t, SiteId> made_on_;
};

/// The manual's entry for each OpenCL error lists the rules that find its causes.
bool explains(const Diagnostic& finding, const FailedCall& failure) {
    const CatalogEntry* entry = find_in_catalog(std::to_string(failure.status));
    if (!failure.has_cause && finding.severity == Severity::error && site_in(finding.span) == failure.site &&
        finding.code != "never-written")
        return true;
    const bool is_there = site_in(finding.span) == failure.site ||
                          std::ranges::any_of(finding.remarks, [&](const Remark& each) {
                              return site_in(each.span) == failure.site;
                          });
    return is_there && entry != nullptr &&
           entry->text.find(fmt::format("`{}`", finding.code.name())) != std::string_view::npos;
}

void add_failures(const History& history, const AllowList& allow, Diagnostics& of_rules, Diagnostics& found) {
    for (const FailedCall& failure : history.failures) {
        bool is_explained = false;
        of_rules.revise([&](Diagnostic& finding) {
            if (!explains(finding, failure)) return true;
            is_explained = true;
            finding.message.insert(0, failure.outcome + ": ");
            finding.severity = failure.diagnostic.severity;
            finding.status = failure.diagnostic.status;
            std::erase_if(finding.remarks,
                          [](const Remark& each) { return each.message.starts_with("some drivers"); });
            return !failure.has_cause;
        });
        if (!is_explained || failure.has_cause) found.report(failure.diagnostic, allow);
    }
}

}  // namespace

DraftedPipeline draft_for_rules(const History& history, const DeviceProfile& device,
                                const KernelChoice& chosen) {
    return RuleDrafter(history, device, chosen).draft();
}

void apply_rules(const History& history, const KernelChoice& chosen,
                 const std::vector<DeviceProfile>& profiles, const AllowList& allow, Diagnostics& found) {
    Diagnostics of_rules;
    for (const DeviceProfile& device : history.devices) {
        const auto is_on_it = [&](const Operation& each) { return each.device == &device; };
        if (std::ranges::none_of(history.operations, is_on_it)) continue;
        const DraftCheck draft(history, device, chosen);
        const Diagnostics own = draft.check(device, allow);
        of_rules.merge(own);
        for (const auto& [what, origin] : draft.draft().omissions) of_rules.not_checked(what);
        Findings elsewhere(Findings::Variant::device);
        for (const DeviceProfile& profile : profiles) {
            Diagnostics news = draft.check(profile, allow);
            news.revise([&](const Diagnostic& each) {
                return std::ranges::none_of(own.all(), [&](const Diagnostic& known) {
                    return known.message == each.message && known.code == each.code;
                });
            });
            elsewhere.add(profile.name, news);
        }
        Diagnostics folded = elsewhere.folded();
        folded.revise([&](Diagnostic& each) {
            each.note(fmt::format("these are the calls that the program made on {}; it may make others there",
                                  device.name));
            return true;
        });
        of_rules.merge(folded);
    }
    add_failures(history, allow, of_rules, found);
    found.merge(of_rules);
}

}  // namespace clpipe::capture
