
#include "kernel/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "kernel/ir.hpp"
#include "types/value.hpp"

namespace clpipe {
namespace {

using namespace reflection;

// In instructions. A work-item that is over its budget skips its remaining loops.
constexpr uint64_t work_per_item = 6000;
constexpr uint64_t work_per_launch = 60000;

constexpr size_t max_probes_per_line = 28;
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

/// A comparison or a counted loop that a work-item went through. If two work-items differ in its
/// outcome, the edge of a guard lies between them.
struct Decision {
    const Instruction* made_by = nullptr;
    /// The sign of a comparison's margin (left side minus right side), or a loop's number of passes.
    int64_t outcome = 0;
    /// The margin itself, or the passes before rounding.
    double measure = 0;
};

/// Runs single work-items of one launch, and keeps the worst access out of bounds at each place.
/// Code under an unknown condition is never run: what it might write becomes unknown.
class WorkItemRunner {
public:
    WorkItemRunner(const KernelIr& ir, const NDRange& range, std::span<const ArgumentFacts> arguments)
        : ir_(ir), range_(range), arguments_(arguments), registers_(ir.registers) {
        for (const KernelInput& input : ir.inputs) {
            if (input.parameter < arguments.size())
                registers_[input.at] = input_value(input, arguments[input.parameter]);
        }
    }

    /// `item` counts from the range's offset. Appends to `decisions`, and gives the number of accesses.
    unsigned run(const Size3& item, std::vector<Decision>& decisions) {
        item_ = item;
        decisions_ = &decisions;
        decision_limit_ = decisions.size() + max_decisions;
        accesses_ = 0;
        work_limit_ = work_ + work_per_item;
        execute(ir_.code);
        return accesses_;
    }

    /// The budget of instructions for the launch is spent.
    bool exhausted() const { return work_ > work_per_launch; }

    std::vector<OutOfBounds> take_findings() { return std::move(findings_); }

private:
    /// How some code ended: at its end, or by a jump that is certain or merely possible.
    struct Exit {
        ScopeId scope = no_scope;
        bool certain = true;
    };

    Exit execute(const Block& code) {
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

    Exit execute_control(const Instruction& instruction) {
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

    Exit skip(const Control& control) {
        for (const Register at : control.writes) registers_[at] = {};
        return {control.leaves, false};
    }

    Exit execute_loop(const Instruction& loop) {
        const size_t saved = saved_.size();
        loops_.push_back(loop.control.get());
        const Exit exit = execute_passes(loop);
        loops_.pop_back();
        saved_.resize(saved);
        return exit;
    }

    Exit execute_passes(const Instruction& loop) {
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
    bool move_to_last_pass(const Instruction& loop, Int first_margin, size_t saved_at) {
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

    Int margin_of(const Instruction& comparison) const {
        return exact(registers_[comparison.a].number, comparison.type) -
               exact(registers_[comparison.b].number, comparison.type);
    }

    void decide(const Instruction& instruction, int64_t outcome, double measure) {
        if (decisions_->size() < decision_limit_) decisions_->push_back({&instruction, outcome, measure});
    }

    Datum answer(const Instruction& query) const {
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

    void check(const Instruction& access) {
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

    void report(const AccessSite& site, uint32_t object, Int index, uint64_t length) {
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
                found->loop_values.push_back(counter.name + " = " +
                                             to_string(exact(value.number, counter.type)));
        }
    }

    const KernelIr& ir_;
    const NDRange& range_;
    std::span<const ArgumentFacts> arguments_;
    std::vector<Datum> registers_;
    /// For each linear loop in progress, its inductions at the start of the first two passes.
    std::vector<Datum> saved_;
    std::vector<const Control*> loops_;
    std::vector<OutOfBounds> findings_;
    std::vector<Decision>* decisions_ = nullptr;
    size_t decision_limit_ = 0;
    Size3 item_{};
    unsigned accesses_ = 0;
    bool muted_ = false;
    uint64_t work_ = 0;
    uint64_t work_limit_ = 0;
};

/// Chooses the work-items to run, as bounds.hpp explains.
class WitnessSearch {
public:
    WitnessSearch(const KernelIr& ir, const NDRange& range, std::span<const ArgumentFacts> arguments)
        : runner_(ir, range, arguments), range_(range) {
        if (ir.depends_on_groups && range.local) group_ = *range.local;
        probes_.reserve(max_probes_per_line);
        decisions_.reserve(64);
    }

    std::vector<OutOfBounds> run() {
        Size3 last{};
        for (size_t d = 0; d < 3; ++d) last[d] = range_.global[d] - 1;
        const bool one_axis = std::ranges::count(last, 0) >= 2;
        if (!one_axis) run_corners({}, last);
        // The second round finds the edges that a guard on another axis hid from the first.
        for (int round = 0; round < (one_axis ? 1 : 2); ++round) {
            const Size3 start = anchor_;
            for (size_t d = 0; d < 3 && !runner_.exhausted(); ++d) {
                if (last[d] > 0 || (d == 0 && volume(range_.global) == 1)) search_line(d);
            }
            if (anchor_ == start) break;
        }
        if (!one_axis && (low_ != Size3{} || high_ != last)) run_corners(low_, high_);
        if (!one_axis && group_ != Size3{1, 1, 1})
            run_corners({}, {first_group_end(0), first_group_end(1), first_group_end(2)});
        return runner_.take_findings();
    }

private:
    /// One work-item on the line being searched.
    struct Probe {
        uint64_t at = 0;
        size_t first_decision = 0;
        size_t decision_count = 0;
        /// How far it got: whether it made accesses, then how many of those or else of decisions.
        std::pair<bool, size_t> depth;
    };

    /// Two probes with none between them.
    struct Gap {
        size_t low = 0;
        size_t high = 0;
        unsigned splits = 0;
    };

    uint64_t first_group_end(size_t d) const {
        return std::clamp<uint64_t>(group_[d], 1, range_.global[d]) - 1;
    }

    void run_corners(const Size3& low, const Size3& high) {
        for (unsigned corner = 0; corner < 8 && !runner_.exhausted(); ++corner) {
            Size3 item = high;
            bool repeated = false;
            for (size_t d = 0; d < 3; ++d) {
                if ((corner >> d & 1) == 0) continue;
                item[d] = low[d];
                repeated |= low[d] == high[d];
            }
            decisions_.clear();
            if (!repeated) runner_.run(item, decisions_);
        }
    }

    size_t probe(size_t d, uint64_t at) {
        for (size_t i = 0; i < probes_.size(); ++i) {
            if (probes_[i].at == at) return i;
        }
        Size3 item = anchor_;
        item[d] = at;
        const size_t first = decisions_.size();
        const unsigned accesses = runner_.run(item, decisions_);
        const size_t count = decisions_.size() - first;
        probes_.push_back({at, first, count, {accesses > 0, accesses > 0 ? accesses : count}});
        return probes_.size() - 1;
    }

    void search_line(size_t d) {
        probes_.clear();
        decisions_.clear();
        const uint64_t last = range_.global[d] - 1;
        const uint64_t group_end = first_group_end(d);
        const uint64_t last_group = last - last % (group_end + 1);
        const size_t end = probe(d, last);
        const size_t start = probe(d, 0);
        gaps_ = {{start, probe(d, last_group)}};
        if (group_end > 0) {
            gaps_.insert(
                gaps_.end(),
                {{start, probe(d, group_end)}, {probe(d, last_group), end}, {probe(d, group_end), end}});
        }
        for (size_t next = 0;
             next < gaps_.size() && probes_.size() < max_probes_per_line && !runner_.exhausted(); ++next) {
            const Gap gap = gaps_[next];
            const auto between = edge_in(gap, group_end + 1);
            if (!between) continue;
            const size_t middle = probe(d, *between);
            gaps_.insert(gaps_.end(),
                         {{gap.low, middle, gap.splits + 1}, {middle, gap.high, gap.splits + 1}});
        }
        keep_deepest(d);
    }

    /// A work-item inside `gap` where the path is likely to change; nothing if it does not change.
    std::optional<uint64_t> edge_in(const Gap& gap, uint64_t group) const {
        const uint64_t low = probes_[gap.low].at;
        const uint64_t width = probes_[gap.high].at - low;
        auto fraction = width < 2 ? std::nullopt : edge_fraction(probes_[gap.low], probes_[gap.high]);
        if (!fraction) return std::nullopt;
        // Interpolation finds a linear edge at once, and halving bounds the time for any other.
        if (gap.splits % 3 == 2 || !(*fraction >= 0 && *fraction <= 1)) fraction = 0.5;
        // Whole groups are stepped over, which holds the local id still.
        const uint64_t stride = width > group && width % group == 0 ? group : 1;
        const uint64_t steps = width / stride;
        const auto step = static_cast<uint64_t>(
            std::round(*fraction * static_cast<double>(std::min<uint64_t>(steps, INT64_MAX))));
        return low + std::clamp<uint64_t>(step, 1, steps - 1) * stride;
    }

    /// Where the first decision in which two probes differ changes its outcome: 0 at `low`, 1 at `high`.
    std::optional<double> edge_fraction(const Probe& low, const Probe& high) const {
        for (size_t i = 0; i < std::min(low.decision_count, high.decision_count); ++i) {
            const Decision& a = decisions_[low.first_decision + i];
            const Decision& b = decisions_[high.first_decision + i];
            if (a.made_by != b.made_by) return 0.5;
            if (a.outcome == b.outcome) continue;
            const bool is_loop = a.made_by->op == Opcode::loop;
            // Where each work-item has its own number of passes, the ends of the range are the extremes.
            if (is_loop && Int{std::max(a.outcome, b.outcome)} - std::min(a.outcome, b.outcome) > 1) continue;
            const double turn = !is_loop ? 0 : std::floor(std::max(a.measure, b.measure));
            return (turn - a.measure) / (b.measure - a.measure);
        }
        return low.decision_count == high.decision_count ? std::nullopt : std::optional(0.5);
    }

    void keep_deepest(size_t d) {
        const Probe* deepest = probes_.data();
        for (const Probe& each : probes_) {
            if (each.depth > deepest->depth || (each.depth == deepest->depth && each.at < deepest->at))
                deepest = &each;
        }
        anchor_[d] = low_[d] = high_[d] = deepest->at;
        for (const Probe& each : probes_) {
            if (each.depth == deepest->depth) high_[d] = std::max(high_[d], each.at);
        }
    }

    WorkItemRunner runner_;
    const NDRange& range_;
    /// All ones when groups make no difference.
    Size3 group_{1, 1, 1};
    /// The lines that are searched pass through it.
    Size3 anchor_{};
    /// The corners of the box that the guards let through.
    Size3 low_{};
    Size3 high_{};
    std::vector<Probe> probes_;
    std::vector<Gap> gaps_;
    std::vector<Decision> decisions_;
};

}  // namespace

std::vector<OutOfBounds> find_out_of_bounds(const KernelInfo& kernel, const NDRange& range,
                                            std::span<const ArgumentFacts> arguments) {
    if (!kernel.accesses || kernel.accesses->code.empty() || volume(range.global) == 0) return {};
    NDRange launched = range;
    if (!launched.local) launched.local = kernel.required_group;
    std::vector<OutOfBounds> findings = WitnessSearch(*kernel.accesses, launched, arguments).run();
    std::ranges::sort(
        findings, [](const OutOfBounds& a, const OutOfBounds& b) { return a.span.offset < b.span.offset; });
    return findings;
}

}  // namespace clpipe
