#include "kernel/item_runner.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "types/value.hpp"

namespace clpipe::reflection {
namespace {

constexpr size_t max_decisions = 200;
/// A linear loop whose passes differ is run in full up to this length.
constexpr Int max_short_loop = 33;

/// How many passes start with a true test, if the first has `margin` and each adds `slope`.
std::optional<Int> passes_until_false(Opcode test, Int margin, Int slope) {
    if (test == Opcode::not_equal) {
        if (slope == 0 || margin % slope != 0 || margin / slope > 0) return std::nullopt;
        return -margin / slope;
    }
    if (slope <= 0) return std::nullopt;
    return (test == Opcode::less ? -margin - 1 : -margin) / slope + 1;
}

/// The value of an induction `passes` after `first`, which `second` follows; unknown if it would wrap.
Datum extrapolated(const Datum& first, Datum second, Int passes, IntegerType type) {
    const Int start = exact(first.number, type);
    const Int step = exact(second.number, type) - start;
    if (!first.known || !second.known || !fits(passes, {62, true}) || !fits(start + step * passes, type))
        return {};
    second.number = static_cast<int64_t>(start + step * passes);
    return second;
}

}  // namespace

Datum input_value(const KernelInput& input, const ArgumentFacts& argument) {
    if (!input.type)
        return {0, static_cast<uint32_t>(input.parameter), argument.bytes.has_value(), argument.bytes == 0U};
    const size_t size = input.type->bits / 8;
    if (input.offset + size > argument.value.size()) return {};
    uint64_t bits = 0;
    std::memcpy(&bits, argument.value.data() + input.offset, size);
    return Datum::of(wrapped(bits, *input.type));
}

ItemRunner::ItemRunner(const KernelIr& ir, LaunchFacts& launch, const Effort& effort)
    : ir_(ir), launch_(launch), effort_(effort), registers_(ir.registers) {
    for (const KernelInput& input : ir.inputs) {
        if (input.parameter < launch.arguments.size())
            registers_[input.at] = input_value(input, launch.arguments[input.parameter]);
    }
}

unsigned ItemRunner::run(const Size3& item, std::vector<Decision>* decisions, const WantedPasses& wanted) {
    item_ = item;
    wanted_ = wanted;
    decisions_ = decisions;
    decision_limit_ = decisions != nullptr ? decisions->size() + max_decisions : 0;
    events_ = returned_at_ = 0;
    work_limit_ = work_ + effort_.per_item;
    started();
    execute(ir_.code);
    finished();
    return events_;
}

ItemRunner::Exit ItemRunner::execute(const Block& code) {
    work_ += code.size();
    for (const Instruction& each : code) {
        if (each.op == Opcode::leave) {
            if (each.detail == kernel_scope) returned_at_ = each.place;
            return {static_cast<ScopeId>(each.detail), true};
        }
        if (each.control) {
            if (const Exit exit = execute_control(each); exit.scope != no_scope) return exit;
        } else if (each.op == Opcode::access || each.op == Opcode::meet) {
            if (!muted_) {
                events_ += each.op == Opcode::meet || registers_[each.a].known ? 1 : 0;
                each.op == Opcode::meet ? met(each) : accessed(each);
            }
            registers_[each.to] = {};
        } else {
            Datum result = result_of(each);
            if (effort_.follows_values && !muted_) computed(each, result);
            registers_[each.to] = result;
        }
    }
    return {};
}

Datum ItemRunner::result_of(const Instruction& instruction) {
    if (instruction.op == Opcode::query) return answer(instruction);
    if (instruction.op == Opcode::pixel) return pixel(instruction);
    if (!is_arithmetic(instruction.op)) return {};
    const Datum result = compute(instruction, registers_[instruction.a], registers_[instruction.b]);
    if (is_comparison(instruction.op) && result.known && decisions_ != nullptr) {
        const Int margin = margin_of(instruction);
        decide(instruction, margin < 0 ? -1 : margin > 0 ? 1 : 0, static_cast<double>(margin));
    }
    return result;
}

ItemRunner::Exit ItemRunner::execute_control(const Instruction& instruction) {
    const Control& control = *instruction.control;
    if (instruction.op == Opcode::loop) {
        const size_t saved = saved_.size();
        loops_.push_back({&control});
        const Exit exit = execute_passes(instruction);
        loops_.pop_back();
        saved_.resize(saved);
        return exit;
    }
    if (instruction.op == Opcode::branch) {
        if (effort_.follows_values && !muted_) tested(instruction);
        const Datum& condition = registers_[instruction.a];
        return condition.known ? execute(condition.is_true() ? control.first : control.second)
                               : skip(control, loops_.size());
    }
    const Exit exit = execute(control.first);
    if (exit.scope != instruction.detail) return exit;
    return exit.certain ? Exit() : skip(control, loops_.size());
}

/// `depth` counts the loops around `control`.
ItemRunner::Exit ItemRunner::skip(const Control& control, size_t depth, Range passes) {
    if (!muted_) skipped({&control, pass_at_depth(depth), passes});
    for (const Register at : control.writes) registers_[at] = {};
    return {control.leaves, false};
}

ItemRunner::Exit ItemRunner::execute_passes(const Instruction& loop) {
    const Control& control = *loop.control;
    const size_t depth = loops_.size() - 1;
    const size_t saved_at = saved_.size();
    const uint64_t jump_at = effort_.first_passes + (control.meetings.size() > 0 ? 1 : 0);
    Int earlier_margin = 0;
    Jump jump = Jump::stayed;
    for (; ++work_ < work_limit_ && jump != Jump::made_to_wanted; ++loops_[depth].pass) {
        const uint64_t pass = loops_[depth].pass;
        const bool learning = control.linear_test != nullptr && (pass + 1 == jump_at || pass == jump_at);
        for (size_t i = 0; learning && i < control.inductions.size(); ++i)
            saved_.push_back(registers_[control.inductions[i].at]);
        if (const Exit exit = execute(control.first); exit.scope != no_scope) return exit;
        if (effort_.follows_values && !muted_) tested(loop);
        if (!registers_[loop.a].known) break;
        if (!registers_[loop.a].is_true()) return {};
        if (learning && pass < jump_at) earlier_margin = margin_of(*control.linear_test);
        if (learning && pass == jump_at) jump = jump_ahead(loop, earlier_margin, saved_at);
        if (jump == Jump::failed) break;
        if (const Exit exit = execute(control.second); exit.scope != no_scope) return exit;
    }
    return skip(control, depth, {loops_[depth].pass, saturated});
}

/// Called after two tests, which show how far each pass goes. A short loop stays where it is. It fails when
/// the loop turns out not to be linear, because some value wraps around.
ItemRunner::Jump ItemRunner::jump_ahead(const Instruction& loop, Int earlier_margin, size_t saved_at) {
    const Control& control = *loop.control;
    const size_t depth = loops_.size() - 1;
    const uint64_t earlier = loops_[depth].pass - 1;
    const Int slope = margin_of(*control.linear_test) - earlier_margin;
    const auto passes = passes_until_false(control.linear_test->op, earlier_margin, slope);
    if (!passes) return Jump::stayed;
    decide(loop, static_cast<int64_t>(*passes),
           static_cast<double>(-earlier_margin) / static_cast<double>(slope));
    const Int wanted = depth < wanted_.size() ? Int{wanted_[depth]} - earlier : 0;
    if (*passes <= (control.passes_differ ? max_short_loop : 2)) return Jump::stayed;
    if (wanted == 1) return Jump::made_to_wanted;
    const Int ahead = wanted > 1 ? std::min(wanted, *passes - 1) : *passes - 1;
    const auto target = static_cast<uint64_t>(earlier + ahead);

    skip(control, depth, {earlier + 1, target});
    for (size_t i = 0; i < control.inductions.size(); ++i) {
        const Datum& second = saved_[saved_at + control.inductions.size() + i];
        registers_[control.inductions[i].at] =
            extrapolated(saved_[saved_at + i], second, ahead, control.inductions[i].type);
    }
    // Until the test confirms this pass, it may not exist.
    const bool was_muted = std::exchange(muted_, true);
    execute(control.first);
    muted_ = was_muted;
    if (!registers_[loop.a].known || margin_of(*control.linear_test) != earlier_margin + slope * ahead)
        return Jump::failed;
    loops_[depth].pass = target;
    return ahead < *passes - 1 ? Jump::made_to_wanted : Jump::made;
}

Int ItemRunner::margin_of(const Instruction& comparison) const {
    return exact(registers_[comparison.a].number, comparison.type) -
           exact(registers_[comparison.b].number, comparison.type);
}

void ItemRunner::decide(const Instruction& instruction, int64_t outcome, double measure) {
    if (decisions_ != nullptr && decisions_->size() < decision_limit_)
        decisions_->push_back({&instruction, outcome, measure});
}

Datum ItemRunner::answer(const Instruction& query) const {
    const NDRange& range = launch_.range;
    const Datum& dimension = registers_[query.a];
    const auto d = static_cast<uint64_t>(dimension.number);
    if (!dimension.known || d > 2) return {};
    const auto answered = answer_query(static_cast<ItemQuery>(query.detail), range, item_, d);
    return answered ? Datum::of(wrapped(*answered, query.type)) : Datum();
}

/// Unknown outside the image.
Datum ItemRunner::pixel(const Instruction& instruction) const {
    Datum address = registers_[instruction.a];
    const Datum& coordinate = registers_[instruction.b];
    if (!address.known || !coordinate.known || address.object >= launch_.arguments.size()) return {};
    const auto& image = launch_.arguments[address.object].image;
    if (!image || static_cast<uint64_t>(coordinate.number) >= image->size[instruction.detail]) return {};
    address.number += coordinate.number * static_cast<int64_t>(pitch_of(*image, instruction.detail));
    return address;
}

ItemRunner::PassId ItemRunner::pass_at_depth(size_t depth) {
    if (depth == 0) return 0;
    const PassId outer = pass_at_depth(depth - 1);
    Loop& loop = loops_[depth - 1];
    const Datum& counter = registers_[loop.control->counter.at];
    const Pass& last = passes_[loop.named];
    const bool is_current = loop.named != 0 && last.number == loop.pass && last.outer == outer &&
                            last.counter.number == counter.number && last.counter.known == counter.known;
    if (!is_current) {
        const uint64_t key = mixed(mixed(passes_[outer].key, loop.control->number), loop.pass);
        loop.named = static_cast<PassId>(passes_.size());
        passes_.push_back({loop.control, loop.pass, counter, outer, key});
    }
    return loop.named;
}

Size3 ItemRunner::group_of(const Size3& item) const {
    Size3 first = item;
    for (size_t d = 0; d < 3; ++d) first[d] -= item[d] % (*launch_.range.local)[d];
    return first;
}

uint64_t ItemRunner::bytes_of(uint32_t object) const {
    const auto& declared = ir_.objects[object].bytes;
    return declared ? *declared : launch_.arguments[object].bytes.value_or(0);
}

uint64_t ItemRunner::element_bytes_of(uint32_t object) const {
    const bool is_image = object < launch_.arguments.size() && launch_.arguments[object].image;
    return is_image ? pitch_of(*launch_.arguments[object].image, 0) : ir_.objects[object].element_bytes;
}

std::optional<Range> ItemRunner::touched(const Instruction& access) const {
    const Datum& address = registers_[access.a];
    if (!address.known || address.object == no_object || address.number < 0) return std::nullopt;
    const AccessSite& site = ir_.sites[access.detail];
    const auto begin = static_cast<uint64_t>(address.number);
    const uint64_t end = begin + (site.image_call ? element_bytes_of(address.object) : site.bytes);
    return begin < end && end <= bytes_of(address.object) ? std::optional(Range{begin, end}) : std::nullopt;
}

Witness ItemRunner::witness(const Size3& item, PassId at) const {
    Witness result{item};
    for (size_t d = 0; d < 3; ++d) result.work_item[d] += launch_.range.offset[d];
    for (; at != 0; at = passes_[at].outer) {
        const NamedRegister& counter = passes_[at].loop->counter;
        if (passes_[at].counter.known)
            result.loop_values.push_back(counter.name + " = " +
                                         to_string(exact(passes_[at].counter.number, counter.type)));
    }
    std::ranges::reverse(result.loop_values);
    return result;
}

ElementAccess ItemRunner::describe(const Witness& witness, const AccessSite& site, uint32_t object,
                                   Int byte) const {
    const MemoryObject& memory = ir_.objects[object];
    const Int size = element_bytes_of(object);
    return {witness,         site.span,     memory.bytes ? std::nullopt : std::optional<size_t>(object),
            memory.name,     site.writes(), byte < 0 ? (byte + 1) / size - 1 : byte / size,
            memory.is_single};
}

}  // namespace clpipe::reflection
