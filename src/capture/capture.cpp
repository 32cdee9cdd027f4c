#include "capture/capture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/words.hpp"
#include "capture/rules.hpp"

namespace clpipe::capture {
namespace {

void check_choice(const History& history, const KernelChoice& chosen, Diagnostics& found) {
    std::set<std::string> launched;
    for (const Operation& each : history.operations) {
        if (each.kernel != nullptr) launched.insert(each.kernel->name);
    }
    for (const std::string& name : chosen) {
        if (launched.contains(name)) continue;
        found.add(error("nothing-captured", {}, fmt::format("no launch of a kernel '{}' was recorded", name))
                      .suggest(name, {launched.begin(), launched.end()})
                      .exits(ExitStatus::broken));
    }
}

/// With no source, nothing about a launch is checked, so that must not pass in silence.
void report_binaries(const History& history, const TraceToJudge& given, Diagnostics& found) {
    for (const Operation& each : history.operations) {
        const TracedProgram* program = each.kernel != nullptr ? each.kernel->program : nullptr;
        if (program == nullptr || !program->is_binary || !program->units.empty()) continue;
        if (!given.kernels.empty() && std::ranges::count(given.kernels, each.kernel->name) == 0) continue;
        found.report(warning("not-captured", span_of(program->made),
                             fmt::format("the source of '{}' is not known, because {}", each.kernel->name,
                                         program->obstacle))
                         .help("if the program keeps a cache of binaries, run it with an empty one, as with "
                               "XDG_CACHE_HOME=$(mktemp -d)"),
                     given.allow);
    }
}

void write_pipeline(const History& history, const TraceToJudge& given, HostPlaces& places,
                    TraceVerdict& verdict) {
    DraftedPipeline draft = draft_for_replay(history, given.kernels, given.output, places);
    YamlOutput allowed = YamlOutput::list().on_one_line();
    for (const Code code : given.allow.codes) allowed.children.emplace_back(std::string(code.name()));
    if (!allowed.children.empty()) draft.yaml.add("allow", allowed);
    const std::string heading = fmt::format("Captured from {} on {}.", given.command,
                                            verdict.devices.empty() ? "no device" : listing(verdict.devices));
    write_file(given.output / "pipeline.yaml", write_yaml(draft.yaml, printable_line(heading)));
    for (const auto& [what, origin] : draft.omissions)
        verdict.diagnostics.report(
            warning("not-captured", span_of(origin->site), "the pipeline lacks " + what), given.allow,
            {std::hash<std::string>{}(what)});
    verdict.written_launches = draft.launches;
    verdict.written_checks = draft.checks;
}

}  // namespace

TraceVerdict judge_trace(const TraceToJudge& given) {
    const WholeTrace whole = read_trace(given.folder, given.processes);
    CapturedSources sources(given.folder);
    HostPlaces places(whole.sites);
    TraceVerdict verdict;
    Diagnostics& found = verdict.diagnostics;
    const History history = follow_calls(whole, given.ending, sources, given.allow, found);
    verdict.calls = history.calls;
    verdict.launches = history.launches;
    for (const DeviceProfile& device : history.devices) verdict.devices.push_back(device.name);

    apply_rules(history, given.kernels, given.profiles, given.allow, found);
    check_choice(history, given.kernels, found);
    report_binaries(history, given, found);
    if (!history.extensions.empty())
        found.not_checked(
            fmt::format("calls of {}, which bypass the layer",
                        short_listing({history.extensions.begin(), history.extensions.end()}, 4)));
    if (!given.output.empty() && history.calls > 0)
        found.attempt([&] { write_pipeline(history, given, places, verdict); });

    if (!given.failure.empty()) {
        Diagnostic failure =
            error("program-failed", {}, "the program ended with " + given.failure).exits(ExitStatus::broken);
        if (history.missing_device && history.launches == 0)
            failure.remarks.push_back(*history.missing_device);
        found.add(failure);
    }

    // Two stacks may come down to one line, and then fold.
    Diagnostics located;
    for (Diagnostic each : found.all()) {
        places.locate(each);
        sources.hide_scratch(each);
        located.add(each);
    }
    for (const std::string& each : found.unchecked()) located.not_checked(sources.without_scratch(each));
    found = std::move(located);
    return verdict;
}

}  // namespace clpipe::capture
