// Reductions over `for` parts. The terms go one by one if they are few, and else through a block program.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/diagnostic.hpp"
#include "base/parallel.hpp"
#include "expr/evaluator.hpp"
#include "expr/formula/block_program.hpp"
#include "expr/lists.hpp"

namespace clpipe {

Value Evaluator::reduce_loop(const ExprNode& call) {
    const Expr& loop = call.operands[0];
    std::optional<Snapshot> snapshot;
    if (dynamic_cast<Snapshot*>(&frame_) == nullptr) snapshot.emplace(loop, Shape(), frame_);
    // It has indices of its own, since the loop of a `let` may reuse the slots of the formula around it.
    Evaluator inner(snapshot ? *snapshot : frame_, {}, is_condition_);
    inner.indices_ = indices_;
    Summary summary{call.function->reduction};
    return inner.add_loop(loop, summary) ? summary.result(*call.function, call.span) : Value{};
}

std::optional<Progression> Evaluator::indices_of(const ExprNode& range) {
    std::array<Int, 3> numbers{};
    for (size_t i = 0; i < numbers.size(); ++i) {
        const Value value = value_of(range.operands[i]);
        if (!value.known()) return std::nullopt;
        numbers[i] = to_integer(value, range.operands[i]->span);
    }
    const auto [first, end, step] = numbers;
    if (step == 0) {
        fail(error("invalid-value", range.operands[2]->span, "a range with a step of 0 never ends")
                 .help("use a step above or below 0"));
    }
    const Progression indices = Progression::until(first, end, step);
    if (indices.count > max_loop_terms) {
        fail(error(
            "expression-too-large", range.span,
            fmt::format("this range has {} values, but the limit is {}", indices.count, max_loop_terms)));
    }
    return indices;
}

bool Evaluator::add_loop(const Expr& loop, Summary& summary) {
    const std::optional<Progression> indices = indices_of(*loop->operands[0]);
    if (!indices || indices->count == 0) return indices.has_value();
    if (!static_cast<Snapshot&>(frame_).has_data()) {
        // As for a formula, a dry run checks both ends.
        add_term(*loop, indices->first, summary);
        add_term(*loop, indices->at(indices->count - 1), summary);
        return false;
    }
    constexpr uint64_t least_compiled = 32;
    if (indices->count >= least_compiled || loop->operands[2]->kind == ExprNode::Kind::loop)
        return add_in_blocks(loop, *indices, summary);
    return add_terms(*loop, *indices, {0, indices->count}, summary);
}

bool Evaluator::add_term(const ExprNode& loop, Int index, Summary& summary) {
    if (indices_.size() <= loop.slot) indices_.resize(loop.slot + 1);
    indices_[loop.slot] = index;
    if (const Expr& condition = loop.operands[1]) {
        const Value test = value_of(condition);
        if (is_unknown(test)) return false;
        if (!condition_holds(test, condition->span)) return true;
        if (is_condition_ && is_nan(test)) {
            summary.add(test, condition->span);
            return true;
        }
    }
    const Expr& inner = loop.operands[2];
    if (inner->kind == ExprNode::Kind::loop) return add_loop(inner, summary);
    const Value term = value_of(inner);
    if (!term.known()) return false;
    summary.add(term, inner->span);
    return true;
}

bool Evaluator::add_terms(const ExprNode& loop, const Progression& indices, Range positions,
                          Summary& summary) {
    for (uint64_t position = positions.begin; position < positions.end; ++position) {
        if (!add_term(loop, indices.at(position), summary)) return false;
    }
    return true;
}

bool Evaluator::add_in_blocks(const Expr& written, const Progression& indices, Summary& summary) {
    const Expr loop = hoist(written, 0);
    const std::optional<BlockProgram> program =
        compile_terms(*loop, indices, summary.wanted, is_condition_, static_cast<Snapshot&>(frame_));
    // The loops inside a block take its elements side by side, which would mix up the terms.
    const bool keeps_order =
        gives_position(summary.wanted) && loop->operands[2]->kind == ExprNode::Kind::loop;
    constexpr uint64_t most_tasks = 4096;
    const uint64_t length = std::max(task_length(program), divide_up(indices.count, most_tasks));
    std::vector<Summary> parts(divide_up(indices.count, length), {summary.wanted});
    std::atomic<bool> known = true;
    parallel_for(parts.size(), core_count(), [&](uint64_t task) {
        Evaluator evaluator = *this;
        Machine machine(program ? program->registers : 0);
        const Range positions{task * length, std::min((task + 1) * length, indices.count)};
        for_each_piece(positions, keeps_order ? 1 : block_length, [&](Range block) {
            // A block may fail after some of its terms.
            machine.summary = parts[task];
            if (program && program->run(machine, block)) {
                parts[task] = machine.summary;
            } else if (known && !evaluator.add_terms(*loop, indices, block, parts[task])) {
                known = false;
            }
        });
    });
    for (const Summary& part : parts) summary.merge(part);
    return known;
}

}  // namespace clpipe
