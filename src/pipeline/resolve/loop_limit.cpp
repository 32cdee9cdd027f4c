#include "pipeline/resolve/loop_limit.hpp"

#include <map>

namespace clpipe {
namespace {

void collect_assignments(const Block& block, const Pipeline& pipeline,
                         std::multimap<uint32_t, Expr>& assigned) {
    for (const StepId id : block) {
        const Step& step = pipeline.steps[id];
        if (step.body() != nullptr) collect_assignments(*step.body(), pipeline, assigned);
        const auto* set = std::get_if<SetStep>(&step.action);
        if (set == nullptr) continue;
        for (const auto& [variable, value] : set->assignments) assigned.emplace(variable, value);
    }
}

}  // namespace

void require_loop_limit(const DoStep& loop, const Pipeline& pipeline) {
    const Expr& test = loop.while_test ? loop.while_test : loop.until_test;
    if (!test || loop.max) return;
    std::multimap<uint32_t, Expr> assigned;
    collect_assignments(loop.body, pipeline, assigned);
    Dependencies needs;
    collect_dependencies(test, needs);
    // The list grows as it is followed.
    for (size_t next = 0; next < needs.variables.size(); ++next) {
        const auto [first, end] = assigned.equal_range(needs.variables[next]);
        for (auto each = first; each != end; ++each) collect_dependencies(each->second, needs);
    }
    if (needs.contents.empty()) return;
    fail(error("missing-max", test->span, "this loop ends on device data, so it needs a `max`")
             .help("add `max: 1000`, the most passes that it may take before the run fails"));
}

}  // namespace clpipe
