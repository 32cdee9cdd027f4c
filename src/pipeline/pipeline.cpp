#include "pipeline/pipeline.hpp"

#include <algorithm>

namespace clpipe {

const Block* Step::body() const {
    if (const auto* loop = std::get_if<ForStep>(&action)) return &loop->body;
    if (const auto* block = std::get_if<DoStep>(&action)) return &block->body;
    return nullptr;
}

bool Pipeline::checks_results() const {
    return std::any_of(steps.begin(), steps.end(), [](const Step& step) {
        return std::holds_alternative<ExpectDecl>(step.action) ||
               std::holds_alternative<AssertDecl>(step.action);
    });
}

}  // namespace clpipe
