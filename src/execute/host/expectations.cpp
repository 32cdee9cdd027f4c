#include "execute/host/expectations.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace clpipe {
namespace {

constexpr uint64_t most_failures_shown = 3;

Diagnostic missing_golden(const DataFile& golden, const std::string& update_command) {
    return error("missing-golden", golden.span,
                 fmt::format("the golden '{}' does not exist", golden.path.string()))
        .help(fmt::format("run `{}` to create it, and check its data before you commit it", update_command))
        .exits(ExitStatus::wrong_result);
}

}  // namespace

void Expectations::judge(const Expect& expect, const Placement& placement, const StepPass& origin) {
    const View& view = expect.source;
    const std::string& name = run_.pipeline.resources[view.slot].name.text;
    const HostArray got = run_.session.borrow({&placement, origin.position}, view);
    const PhaseTimer timer(run_, "compare", name);
    const DataSource* wanted = expect.wanted.source.get();
    const bool updates = expect.is_golden && run_.options.update_golden;
    const bool is_missing = wanted == nullptr && !updates;
    // Comparing no elements proves nothing.
    if (got.layout.count() > 0 || is_missing) ++run_.record.checks;
    if (got.layout.count() > 0) run_.record.has_checked_data = true;
    if (is_missing) return report(missing_golden(expect.golden(), run_.options.update_command), origin);
    if (updates) {
        if (!run_.options.discard_output) stage_golden(expect, got);
        return announce_({origin, expect, got});
    }
    const Comparison comparison = compare(got, *wanted, expect.tolerance);
    if (comparison.passed) return announce_({origin, expect, got, &comparison});
    Diagnostic mismatch =
        describe_mismatch(comparison, expect.tolerance, name + (view.member ? view.member->path : ""),
                          view.region, origin.step->span);
    if (comparison.first) note_writer(view, comparison.first->element, placement, mismatch);
    announce_({origin, expect, got, &comparison, &mismatch});
    if (expect.is_golden && !run_.options.discard_output &&
        failures_[origin.step->id].count < most_failures_shown)
        save_evidence(expect, got, mismatch);
    report(mismatch, origin);
}

void Expectations::report(const Diagnostic& failure, const StepPass& origin) {
    ++run_.record.failed_checks;
    run_.diagnostics.insist(origin.locate(failure), origin.step->allow, {.most_shown = most_failures_shown});
    Failures& failures = failures_[origin.step->id];
    failures = {failures.count + 1, failure.code, origin.position};
}

/// The edges of an `expect` come from the commands that wrote its data last.
void Expectations::note_writer(const View& view, uint64_t element, const Placement& placement,
                               Diagnostic& mismatch) const {
    const uint64_t byte =
        index_in_parent(view.region, element) * run_.pipeline.resources[view.resource].layout.type->size;
    Ticket latest;
    for (const Edge& edge : placement.edges) {
        const bool wrote = edge.reason == Reason::read_after_write &&
                           edge.resource == run_.pipeline.memory_of(view.resource) &&
                           edge.bytes.overlaps({byte, byte + 1});
        if (wrote && edge.from.serial > latest.serial) latest = edge.from;
    }
    if (latest.serial == 0) return;
    const Step& step = run_.pipeline.steps[latest.step];
    mismatch.note(fmt::format("'{}' was last written by {}", run_.pipeline.resources[view.slot].name.text,
                              step_phrase(step)),
                  step.span);
}

void Expectations::report_repeats() {
    for (const auto& [step, failures] : failures_) {
        if (failures.count == 1) continue;
        run_.diagnostics.add(in_calls(error(failures.code, run_.pipeline.steps[step].span,
                                            fmt::format("this `expect` failed {} times, the last at {}",
                                                        failures.count, failures.last_position))
                                          .exits(ExitStatus::wrong_result),
                                      run_.pipeline.steps[step].allow.calls));
    }
}

std::shared_ptr<const DataSource> open_golden(const DataFile& golden, const DataTarget& target) {
    std::error_code problem;
    return !exists(golden.path, problem) && !problem ? nullptr : open_file(golden, target);
}

/// A golden of another shape, or one that cannot be read, is replaced like any other that differs.
bool Expectations::differs(const Expect& expect, const HostArray& got, const Path& path) const {
    bool passed = false;
    Diagnostics().attempt([&] {
        const auto wanted = open_golden(
            {path}, data_target(expect.source, run_.pipeline, expect.tolerance.allows_rounding()));
        passed = wanted && compare(got, *wanted, expect.tolerance).passed;
    });
    return !passed;
}

void Expectations::save_as(const Expect& expect, const HostArray& got, const Path& path) const {
    DataFile file{path, {}, expect.golden().span};
    if (path.extension() == expect.golden().path.extension())
        file.format = format_of_golden(expect.golden(), got.layout);
    save_array(file, got, data_target(expect.source, run_.pipeline).image);
}

void Expectations::stage_golden(const Expect& expect, const HostArray& got) {
    const DataFile& golden = expect.golden();
    std::vector<GoldenUpdate>& updates = run_.record.goldens;
    const auto [entry, is_new] = staged_.emplace(path_identity(golden.path), updates.size());
    if (is_new) {
        run_.sources.protect(golden.path, golden.span);
        const Path& folder = run_.options.staging.empty() ? run_.options.out : run_.options.staging;
        const Path staged = folder / fmt::format(".golden-{}-{}{}", getpid(), updates.size(),
                                                 golden.path.extension().string());
        save_as(expect, got, staged);
        updates.push_back({golden.path, staged, golden.span, differs(expect, got, golden.path)});
        return;
    }
    const GoldenUpdate& first = updates[entry->second];
    if (!differs(expect, got, first.staged)) return;
    Diagnostic conflict =
        error("golden-conflict", golden.span,
              fmt::format("this run would write different data to '{}' twice", golden.path.string()));
    if (first.span != golden.span) conflict.note("the other check is here", first.span);
    fail(conflict.help(
        "give each its own file; in a loop, put the variable in the path, as in frame_${t}.npy"));
}

void Expectations::save_evidence(const Expect& expect, const HostArray& got, Diagnostic& mismatch) {
    const Path& golden = expect.golden().path;
    const std::string stem = (run_.options.out / golden.stem()).lexically_normal().string();
    const bool is_jpeg = format_of(expect.golden()) == FileFormat::jpg;
    const Path actual = stem + ".actual" + (is_jpeg ? ".png" : golden.extension().string());
    const Path heat_map = stem + ".error.png";
    try {
        for (const Path& path : {actual, heat_map}) run_.sources.protect(path, {});
        save_as(expect, got, actual);
        run_.record.saved.push_back(actual);
        mismatch.note(fmt::format("the actual data is in '{}'", actual.string()));
        if (save_heat_map(got, *expect.wanted.source, expect.tolerance, heat_map)) {
            run_.record.saved.push_back(heat_map);
            mismatch.note(fmt::format("a heat map of the error is in '{}'", heat_map.string()));
        }
    } catch (const Failure& failure) {
        mismatch.note(failure.diagnostic().message);
    }
    mismatch.help(fmt::format("if the new result is right, run `{}`", run_.options.update_command));
}

}  // namespace clpipe
