#include "pipeline/pipeline.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace clpipe {

const Block* Step::body() const {
    if (const auto* loop = std::get_if<ForStep>(&action)) return &loop->body;
    if (const auto* block = std::get_if<DoStep>(&action)) return &block->body;
    return nullptr;
}

Step::Role Step::role() const {
    return std::visit(Overloaded{
                          [](const OpaqueStep&) { return Role::opaque; },
                          [](const RunStep&) { return Role::device_work; },
                          [](const FillDecl&) { return Role::device_work; },
                          [](const CopyDecl&) { return Role::device_work; },
                          [](const SaveDecl&) { return Role::output; },
                          [](const PrintDecl&) { return Role::output; },
                          [](const ExpectDecl&) { return Role::check; },
                          [](const AssertDecl&) { return Role::check; },
                          [](const SwapStep&) { return Role::host_state; },
                          [](const SetStep&) { return Role::host_state; },
                          [](const ForStep&) { return Role::loop; },
                          [](const DoStep& block) { return block.test() ? Role::loop : Role::group; },
                      },
                      action);
}

std::vector<uint32_t> Step::variables_set() const {
    std::vector<uint32_t> variables;
    if (const auto* loop = std::get_if<ForStep>(&action)) variables.push_back(loop->variable);
    if (const auto* set = std::get_if<SetStep>(&action)) {
        for (const SetStep::Assignment& assignment : set->assignments)
            variables.push_back(assignment.variable);
    }
    return variables;
}

bool Pipeline::checks_results() const {
    return std::ranges::find(steps, Step::Role::check, &Step::role) != steps.end();
}

}  // namespace clpipe
