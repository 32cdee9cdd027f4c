#include "kernel/work_item.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "types/value.hpp"

namespace clpipe::reflection {
namespace {

// In instructions. A work-item that is over its budget skips its remaining loops.
constexpr uint64_t work_per_item = 6000;
constexpr uint64_t work_per_launch = 60000;

constexpr size_t max_decisions = 200;
/// A linear loop whose passes differ is run in full up to this length.
constexpr Int max_short_loop = 33;

Datum input_value(const KernelInput& input, const ArgumentFacts& argument) {
    if (!input.type)
        return {0, static_cast<uint32_t>(input.parameter), argument.bytes.has_value(), argument.bytes == 0U};
    const size_t size = input.type->bits / 8;
    if (input.offset + size > argument.value.size()) return {};
    uint64_t bits = 0;
    std::memcpy(&bits, argument.value.data() + input.offset, size);
    return Datum::of(wrapped(bits, *input.type));
}

/// How many passes start with a true test, if the first has `margin` and each adds `slope`.
std::optional<Int> passes_until_false(Opcode test, Int margin, Int slope) {
    if (test == Opcode::not_equal) {
        if (slope == 0 || margin % slope != 0 || margin / slope > 0) return std::nullopt;
        return -margin / slope;
    }
    if (slope <= 0) return std::nullopt;
    return (test == Opcode::less ? -margin - 1 : -margin) / slope + 1;
}

/// The value of an induction in pass `pass`, from those in passes 0 and 1; unknown if it would wrap.
Datum extrapolated(const Datum& first, Datum second, Int pass, IntegerType type) {
    const Int start = exact(first.number, type);
    const Int step = exact(second.number, type) - start;
    if (!first.known || !second.known || !fits(pass, {62, true}) || !fits(start + step * pass, type))
        return {};
    second.number = static_cast<int64_t>(start + step * pass);
    return second;
}

Int distance_outside(Int index, uint64_t length) {
    return index < 0 ? -index : index - length + 1;
}

}  // namespace

WorkItemRunner::WorkItemRunner(const KernelIr& ir, const NDRange& range,
                               std::span<const ArgumentFacts> arguments)
    : ir_(ir), range_(range), arguments_(arguments), registers_(ir.registers) {
    for (const KernelInput& input : ir.inputs) {
        if (input.parameter < arguments.size())
            registers_[input.at] = input_value(input, arguments[input.parameter]);
    }
}

unsigned WorkItemRunner::run(const Size3& item, std::vector<Decision>& decisions) {
    item_ = item;
    decisions_ = &decisions;
    decision_limit_ = decisions.size() + max_decisions;
    accesses_ = 0;
    work_limit_ = work_ + work_per_item;
    execute(ir_.code);
    return accesses_;
}

bool WorkItemRunner::exhausted() const {
    return work_ > work_per_launch;
}

WorkItemRunner::Exit WorkItemRunner::execute(const Block& code) {
    work_ += code.size();
    Datum* const registers = registers_.data();
    for (const Instruction& each : code) {
        if (is_arithmetic(each.op)) {
            const Datum result = compute(each, registers[each.a], registers[each.b]);
            if (is_comparison(each.op) && result.known) {
                const Int margin = margin_of(each);
                decide(each, margin < 0 ? -1 : margin > 0 ? 1 : 0, static_cast<double>(margin));
            }
            registers[each.to] = result;
        } else if (each.op == Opcode::access) {
            check(each);
        } else if (each.op == Opcode::leave) {
            return {static_cast<ScopeId>(each.detail), true};
        } else if (!each.control) {
            registers[each.to] = each.op == Opcode::query ? answer(each) : Datum();
        } else if (const Exit exit = execute_control(each); exit.scope != no_scope) {
            return exit;
        }
    }
    return {};
}

WorkItemRunner::Exit WorkItemRunner::execute_control(const Instruction& instruction) {
    const Control& control = *instruction.control;
    if (instruction.op == Opcode::loop) return execute_loop(instruction);
    if (instruction.op == Opcode::branch) {
        const Datum& condition = registers_[instruction.a];
        return condition.known ? execute(condition.is_true() ? control.first : control.second)
                               : skip(control);
    }
    const Exit exit = execute(control.first);
    if (exit.scope != instruction.detail) return exit;
    return exit.certain ? Exit() : skip(control);
}

WorkItemRunner::Exit WorkItemRunner::skip(const Control& control) {
    for (const Register at : control.writes) registers_[at] = {};
    return {control.leaves, false};
}

WorkItemRunner::Exit WorkItemRunner::execute_loop(const Instruction& loop) {
    const size_t saved = saved_.size();
    loops_.push_back(loop.control.get());
    const Exit exit = execute_passes(loop);
    loops_.pop_back();
    saved_.resize(saved);
    return exit;
}

WorkItemRunner::Exit WorkItemRunner::execute_passes(const Instruction& loop) {
    const Control& control = *loop.control;
    const size_t saved_at = saved_.size();
    Int first_margin = 0;
    for (uint64_t pass = 0; ++work_ < work_limit_; ++pass) {
        const bool learning = control.linear_test != nullptr && pass < 2;
        for (size_t i = 0; learning && i < control.inductions.size(); ++i) {
            saved_.push_back(registers_[control.inductions[i].at]);
        }
        if (const Exit exit = execute(control.first); exit.scope != no_scope) return exit;
        if (!registers_[loop.a].known) break;
        if (!registers_[loop.a].is_true()) return {};
        if (learning && pass == 0) first_margin = margin_of(*control.linear_test);
        if (learning && pass == 1 && !move_to_last_pass(loop, first_margin, saved_at)) break;
        if (const Exit exit = execute(control.second); exit.scope != no_scope) return exit;
    }
    return skip(control);
}

/// Called after the second test, which shows how far each pass goes. A short loop stays where it
/// is. False when the loop turns out not to be linear, because some value wraps around.
bool WorkItemRunner::move_to_last_pass(const Instruction& loop, Int first_margin, size_t saved_at) {
    const Control& control = *loop.control;
    const Int slope = margin_of(*control.linear_test) - first_margin;
    const auto passes = passes_until_false(control.linear_test->op, first_margin, slope);
    if (!passes) return true;
    decide(loop, static_cast<int64_t>(*passes),
           static_cast<double>(-first_margin) / static_cast<double>(slope));
    if (*passes <= (control.passes_differ ? max_short_loop : 2)) return true;

    skip(control);
    for (size_t i = 0; i < control.inductions.size(); ++i) {
        const Datum& second = saved_[saved_at + control.inductions.size() + i];
        registers_[control.inductions[i].at] =
            extrapolated(saved_[saved_at + i], second, *passes - 1, control.inductions[i].type);
    }
    // Until the test confirms this pass, it may not exist.
    const bool was_muted = std::exchange(muted_, true);
    execute(control.first);
    muted_ = was_muted;
    return registers_[loop.a].known &&
           margin_of(*control.linear_test) == first_margin + slope * (*passes - 1);
}

Int WorkItemRunner::margin_of(const Instruction& comparison) const {
    return exact(registers_[comparison.a].number, comparison.type) -
           exact(registers_[comparison.b].number, comparison.type);
}

void WorkItemRunner::decide(const Instruction& instruction, int64_t outcome, double measure) {
    if (decisions_->size() < decision_limit_) decisions_->push_back({&instruction, outcome, measure});
}

Datum WorkItemRunner::answer(const Instruction& query) const {
    const Datum& dimension = registers_[query.a];
    const auto d = static_cast<uint64_t>(dimension.number);
    if (!dimension.known || d > 2) return {};
    const auto give = [&](uint64_t number) { return Datum::of(wrapped(number, query.type)); };
    const auto what = static_cast<ItemQuery>(query.detail);
    if (what == ItemQuery::global_id) return give(range_.offset[d] + item_[d]);
    if (what == ItemQuery::global_size) return give(range_.global[d]);
    if (what == ItemQuery::offset) return give(range_.offset[d]);
    if (what == ItemQuery::dimensions) return give(range_.dimensions);
    // The driver has no choice in a dimension of size 1.
    const uint64_t size = range_.local ? (*range_.local)[d] : range_.global[d] == 1 ? 1 : 0;
    if (size == 0) return {};
    if (what == ItemQuery::local_id) return give(item_[d] % size);
    if (what == ItemQuery::group_id) return give(item_[d] / size);
    if (what == ItemQuery::groups) return give(divide_up(range_.global[d], size));
    if (what == ItemQuery::enqueued_size) return give(size);
    return give(std::min(size, range_.global[d] - item_[d] / size * size));
}

void WorkItemRunner::check(const Instruction& access) {
    const Datum& address = registers_[access.a];
    if (!address.known || address.object == no_object || muted_) return;
    ++accesses_;
    const MemoryObject& object = ir_.objects[address.object];
    const uint64_t bytes = object.bytes ? *object.bytes : *arguments_[address.object].bytes;
    const AccessSite& site = ir_.sites[access.detail];
    const Int end = Int{address.number} + site.bytes;
    if (address.number >= 0 && end <= bytes) return;
    const Int index = address.number < 0 ? (address.number + 1) / Int{object.element_bytes} - 1
                                         : (end - 1) / object.element_bytes;
    report(site, address.object, index, bytes / object.element_bytes);
}

void WorkItemRunner::report(const AccessSite& site, uint32_t object, Int index, uint64_t length) {
    auto found =
        std::ranges::find_if(findings_, [&](const OutOfBounds& each) { return each.span == site.span; });
    if (found == findings_.end()) {
        found = findings_.emplace(found);
    } else if (distance_outside(found->index, found->length) >= distance_outside(index, length)) {
        return;
    }
    *found = {site.span, std::nullopt, ir_.objects[object].name, site.writes(), item_, index, length};
    if (!ir_.objects[object].bytes) found->parameter = object;
    for (size_t d = 0; d < 3; ++d) found->work_item[d] += range_.offset[d];
    for (const Control* loop : loops_) {
        const NamedRegister& counter = loop->counter;
        const Datum& value = registers_[counter.at];
        if (value.known)
            found->loop_values.push_back(counter.name + " = " + to_string(exact(value.number, counter.type)));
    }
}

}  // namespace clpipe::reflection
