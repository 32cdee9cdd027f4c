#include "execute/host/expectations.hpp"

#include <fmt/core.h>

#include "execute/observers/poison.hpp"

namespace clpipe {
namespace {

constexpr uint64_t most_failures_shown = 3;

/// The flat index, in its whole array, of element `index` of `region`.
uint64_t index_in_parent(const Region& region, uint64_t index) {
    uint64_t flat = 0;
    uint64_t stride = 1;
    for (size_t axis = region.ranges.size(); axis-- > 0;) {
        const Range& range = region.ranges[axis];
        flat += (range.begin + index % range.size()) * stride;
        index /= range.size();
        stride *= region.parent[axis];
    }
    return flat;
}

}  // namespace

void Expectations::judge(const Expect& expect, const HostArray& got, const DataSource* equals,
                         const StepPass& origin) {
    ++run_.record.checks;
    const Timeline::Phase phase(run_.timeline, "compare",
                                run_.pipeline.resources[expect.source.slot].name.text);
    if (equals == nullptr && run_.options.update_golden) return goldens_.stage(expect, got);
    const auto golden = equals == nullptr ? goldens_.open(expect) : nullptr;
    if (equals == nullptr && !golden) {
        if (count_failure(origin, "missing-golden"))
            run_.report(origin.locate(missing_golden(expect.golden)));
        return;
    }
    const Comparison comparison = compare(got, golden ? *golden : *equals, expect.tolerance);
    if (comparison.passed || !count_failure(origin, "mismatch")) return;
    const View& view = expect.source;
    const std::string name =
        run_.pipeline.resources[view.slot].name.text + (view.member ? view.member->path : "");
    Diagnostic mismatch =
        describe_mismatch(comparison, expect.tolerance, name, view.region, origin.step->span);
    if (comparison.first) note_cause(expect, got, *comparison.first, mismatch);
    if (golden) goldens_.save_evidence(expect, got, *golden, mismatch);
    run_.report(origin.locate(mismatch));
}

/// True when the failure is among the few of its step that are shown.
bool Expectations::count_failure(const StepPass& origin, Code code) {
    ++run_.record.failed_checks;
    Failures& failures = failures_[origin.step->id];
    failures = {failures.count + 1, code, origin.position};
    return failures.count <= most_failures_shown;
}

void Expectations::note_cause(const Expect& expect, const HostArray& got, const Mismatch& first,
                              Diagnostic& mismatch) const {
    const View& view = expect.source;
    const Resource& resource = run_.pipeline.resources[view.resource];
    const uint64_t byte = index_in_parent(view.region, first.element) * resource.layout.type->size;
    const std::string& name = run_.pipeline.resources[view.slot].name.text;
    const bool is_unset =
        is_poisoned(run_, resource) && is_poison({got.element(first.element), got.layout.type->size});
    if (is_unset) {
        // The advice for a wrong value would lead away from a missing one.
        std::erase_if(mismatch.remarks,
                      [](const Remark& remark) { return remark.kind == Remark::Kind::help; });
        mismatch.note("the first holds the pattern that marks undefined memory, so nothing has computed it");
    }
    if (const auto writer = scheduler_.last_writer(view.resource, byte)) {
        const Step& step = run_.pipeline.steps[*writer];
        mismatch.note(fmt::format("'{}' was last written by {}", name, step_phrase(step)), step.span);
    }
    if (is_unset)
        mismatch.help(
            fmt::format("check that the range and the kernel cover all of '{}', or give it an `init`", name));
}

void Expectations::report_repeats() {
    for (const auto& [step, failures] : failures_) {
        if (failures.count == 1) continue;
        run_.report(error(failures.code, run_.pipeline.steps[step].span,
                          fmt::format("this `expect` failed {} times, the last at {}", failures.count,
                                      failures.last_position))
                        .exits(ExitStatus::wrong_result));
    }
}

}  // namespace clpipe
