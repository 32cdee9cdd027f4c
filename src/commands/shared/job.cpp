#include "commands/shared/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

/// A file's `timeout` is meant for its run, and says little about how long a cold build takes.
constexpr double least_build_seconds = 60;

Job resolve_and_walk(const Loaded& loaded, const DeviceProfile& device, const ResolveOptions& options) {
    Job job;
    job.diagnostics = loaded.diagnostics;
    Resolution resolution = resolve(*loaded.document, device, options, job.diagnostics);
    job.pipeline = std::move(resolution.pipeline);
    job.unmet = std::move(resolution.unmet);
    if (!job.unmet) job.dry = dry_run(job.pipeline, device, job.diagnostics);
    return job;
}

void check_all_sources(Job& job, const DeviceProfile& device) {
    for (const Program& program : job.pipeline.programs) {
        if (program.info) check_sources(job.pipeline, program, device, job.diagnostics);
    }
}

void build(Job& job, Device& device, const Request& request, Watch& watch) {
    if (job.pipeline.timeout && !request.timeout) {
        watch.limit(std::max(*job.pipeline.timeout, least_build_seconds));
    }
    for (const Diagnostic& each : job.diagnostics.all()) watch.deposit(each);
    const std::vector<Program>& programs = job.pipeline.programs;
    std::vector<std::string> labels;
    labels.reserve(programs.size());
    for (const Program& program : programs) labels.push_back(program.label);
    if (!programs.empty()) watch.doing("building " + listing(labels), programs[0].source.span);
    job.diagnostics.attempt([&] {
        job.built = build_pipeline(device, job.pipeline, request.build, job.diagnostics);
        if (job.diagnostics.has_errors()) return;
        check_built(job.pipeline, device.profile(), job.dry, job.built.kernels, job.diagnostics);
    });
}

/// Drops allowed warnings, and puts the stages' findings in the order of the file's lines.
void tidy_diagnostics(Job& job, const Document& document) {
    std::vector<Diagnostic> all = job.diagnostics.all();
    std::erase_if(all, [&](const Diagnostic& each) {
        return each.severity == Severity::warning && job.pipeline.allow.covers(each.code);
    });
    const auto rank = [&](const Diagnostic& each) {
        return each.span && each.span.file->name() == document.source->name() ? each.span.line() : 0;
    };
    std::stable_sort(all.begin(), all.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    Diagnostics tidy;
    for (const Diagnostic& each : all) tidy.add(each);
    for (const std::string& each : job.diagnostics.unchecked()) tidy.not_checked(each);
    job.diagnostics = std::move(tidy);
}

}  // namespace

ExitStatus Job::status() const {
    if (diagnostics.has_errors()) return diagnostics.status();
    return unmet ? ExitStatus::skipped : ExitStatus::ok;
}

Loaded load(const Path& file) {
    Loaded loaded;
    loaded.document = load_document(file, loaded.diagnostics);
    return loaded;
}

Job prepare(const Loaded& loaded, const DeviceProfile& profile, ResolveOptions options) {
    options.offline = true;
    Job job = resolve_and_walk(loaded, profile, options);
    check_all_sources(job, profile);
    tidy_diagnostics(job, *loaded.document);
    return job;
}

Job prepare(const Loaded& loaded, Device& device, const ResolveOptions& options, const Request& request,
            Watch& watch) {
    const Document& document = *loaded.document;
    watch.limit(request.timeout);
    watch.doing("checking the pipeline", {document.source});
    const auto is_image = [](const ResourceDecl& resource) { return resource.is_image; };
    if (std::any_of(document.resources.begin(), document.resources.end(), is_image)) {
        device.query_image_formats();
    }
    Job job = resolve_and_walk(loaded, device.profile(), options);
    if (job.diagnostics.has_errors()) {
        check_all_sources(job, device.profile());
    } else if (!job.unmet) {
        build(job, device, request, watch);
    }
    tidy_diagnostics(job, document);
    return job;
}

RunRecord execute(const Job& job, Device& device, RunOptions options, const Request& request, Watch& watch,
                  Diagnostics& diagnostics) {
    options.print = [&](const std::string& text) { watch.output(text + "\n"); };
    diagnostics = job.diagnostics.continued([&](const Diagnostic& found) { watch.deposit(found); });
    options.progress = &watch.executing(job.pipeline);
    watch.limit(request.timeout ? request.timeout : job.pipeline.timeout);
    RunRecord record = execute(device, job.pipeline, job.built, job.dry, options, diagnostics);
    watch.limit(request.timeout);
    watch.doing("finishing the run");
    return record;
}

std::string device_notice(const DeviceProfile& device) {
    const std::optional<std::string> platform = device.text("platform_name");
    return printable_line("device: " + device.name + (platform ? " (" + *platform + ")" : "")) + "\n";
}

std::string skip_notice(const Job& job, const DeviceProfile& device) {
    const std::string notice = fmt::format("skipped: {} does not meet the requirement `{}` at {}",
                                           device.name, job.unmet->text, job.unmet->test->span.where());
    return printable_line(notice) + "\n";
}

}  // namespace clpipe
