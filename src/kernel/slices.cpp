#include "kernel/slices.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>

namespace clpipe::reflection {
namespace {

bool has_knowable_operands(const Instruction& instruction, const std::vector<bool>& knowable) {
    return knowable[instruction.a] && (instruction.b == no_register || knowable[instruction.b]);
}

bool may_give_known(Opcode op) {
    return is_arithmetic(op) || op == Opcode::query || op == Opcode::pixel;
}

/// The registers that hold a known value at some time.
std::vector<bool> knowable_registers(const KernelIr& ir) {
    std::vector<bool> knowable(ir.registers.size());
    for (size_t i = 0; i < knowable.size(); ++i) knowable[i] = ir.registers[i].known;
    for (const KernelInput& input : ir.inputs) knowable[input.at] = true;
    spread(ir, [&](const Instruction& each) {
        const bool was_knowable = knowable[each.to];
        if (may_give_known(each.op) && has_knowable_operands(each, knowable)) knowable[each.to] = true;
        return knowable[each.to] != was_knowable;
    });
    return knowable;
}

/// Replaces each instruction that depends on data with an `opaque` that has no operands, so that the code
/// which fed it can go. `certain` is false under a condition on data, where a run never goes.
void drop_unknowable(Block& code, const std::vector<bool>& knowable, bool certain) {
    for (Instruction& each : code) {
        const bool operands_known = has_knowable_operands(each, knowable);
        if (each.control) {
            const bool decided = each.op == Opcode::scope || operands_known;
            drop_unknowable(each.control->first, knowable, certain && (decided || each.op == Opcode::loop));
            drop_unknowable(each.control->second, knowable, certain && decided);
            continue;
        }
        const bool useful =
            (may_give_known(each.op) || each.op == Opcode::access) && operands_known && certain;
        if (!useful && each.op != Opcode::leave && each.op != Opcode::meet)
            each = {Opcode::opaque, {}, each.to};
    }
}

/// Finds the registers that the wanted instructions depend on, and removes the code that feeds none of them.
class Slicer {
public:
    using Wanted = std::function<bool(const Instruction&)>;

    Slicer(const KernelIr& ir, Wanted wanted) : wanted_(std::move(wanted)), live_(ir.registers.size()) {
        do {
            changed_ = false;
            mark(ir.code);
        } while (changed_);
    }

    bool is_live(Register at) const { return at != no_register && live_[at]; }

    void sweep(Block& code) {
        for (Instruction& each : code) {
            if (!each.control) continue;
            sweep(each.control->first);
            sweep(each.control->second);
        }
        std::erase_if(code, [&](const Instruction& each) { return !mark(each).matters(); });
    }

private:
    struct Effect {
        bool has_result = false;
        /// An exit matters to the code around it, but not beyond the scope that it leaves.
        ScopeId leaves = no_scope;

        bool matters() const { return has_result || leaves != no_scope; }
        void add(const Effect& other) {
            has_result |= other.has_result;
            leaves = std::min(leaves, other.leaves);
        }
    };

    Effect mark(const Block& code) {
        Effect effect;
        // Backwards, so that one pass follows most chains.
        std::for_each(code.rbegin(), code.rend(), [&](const Instruction& each) { effect.add(mark(each)); });
        return effect;
    }

    Effect mark(const Instruction& instruction) {
        if (instruction.op == Opcode::leave) return {false, static_cast<ScopeId>(instruction.detail)};
        Effect effect{wanted_(instruction) || is_live(instruction.to)};
        if (instruction.control) {
            effect.add(mark(instruction.control->second));
            effect.add(mark(instruction.control->first));
            if (effect.leaves >= instruction.control->own_scopes) effect.leaves = no_scope;
        }
        if (!effect.matters()) return effect;
        for (const Register operand : {instruction.a, instruction.b}) {
            changed_ |= !live_[operand];
            live_[operand] = true;
        }
        return effect;
    }

    Wanted wanted_;
    std::vector<bool> live_;
    bool changed_ = false;
};

/// Tells how registers change from one pass of a loop to the next.
class PassAnalysis {
public:
    explicit PassAnalysis(const Control& loop) : loop_(loop) {
        for_each_inside(loop, [&](const Instruction& each) { ++registers_[each.to].writes; });
        for (const Block* code : {&loop.first, &loop.second}) {
            for (const Instruction& each : *code) registers_[each.to].in_every_pass = &each;
        }
    }

    /// The instruction that alone writes `at`, once in every pass; otherwise null.
    const Instruction* definition(Register at) const {
        const auto found = registers_.find(at);
        return at != no_register && found != registers_.end() && found->second.writes == 1
                   ? found->second.in_every_pass
                   : nullptr;
    }

    /// The narrowest type on the way, if each pass adds the same amount to `at`.
    std::optional<IntegerType> induction_type(Register at) {
        std::optional<IntegerType> type;
        const Instruction* each = definition(at);
        for (int depth = 0; each != nullptr && depth < max_depth; ++depth, each = own_definition(each->a)) {
            const bool adds =
                each->op == Opcode::add || each->op == Opcode::subtract || each->op == Opcode::advance;
            if (each->op != Opcode::copy && each->op != Opcode::convert && !adds) break;
            if (each->op != Opcode::copy && (!type || each->type.bits < type->bits)) type = each->type;
            if (adds && !is_invariant(each->b)) break;
            if (each->a == at) return type;
        }
        return std::nullopt;
    }

    bool is_linear(Register at, int depth = 0) {
        if (is_invariant(at)) return true;
        if (at < loop_.own_registers) return induction_type(at).has_value();
        const Instruction* each = definition(at);
        if (each == nullptr || depth > max_depth) return false;
        const auto linear = [&](Register operand) { return is_linear(operand, depth + 1); };
        switch (each->op) {
            case Opcode::copy:
            case Opcode::if_fits:
            case Opcode::convert: return linear(each->a);
            case Opcode::add:
            case Opcode::subtract:
            case Opcode::advance: return linear(each->a) && linear(each->b);
            case Opcode::multiply:
                return is_invariant(each->a) ? linear(each->b) : is_invariant(each->b) && linear(each->a);
            default: return false;
        }
    }

private:
    static constexpr int max_depth = 16;

    struct Written {
        unsigned writes = 0;
        const Instruction* in_every_pass = nullptr;
        std::optional<bool> invariant;
    };

    const Instruction* own_definition(Register at) const {
        return at >= loop_.own_registers ? definition(at) : nullptr;
    }

    bool is_invariant(Register at, int depth = 0) {
        const auto found = registers_.find(at);
        if (at == no_register || found == registers_.end()) return true;
        std::optional<bool>& invariant = found->second.invariant;
        if (!invariant) {
            const Instruction* each = depth < max_depth ? own_definition(at) : nullptr;
            invariant = each != nullptr && may_give_known(each->op) && is_invariant(each->a, depth + 1) &&
                        is_invariant(each->b, depth + 1);
        }
        return *invariant;
    }

    const Control& loop_;
    std::unordered_map<Register, Written> registers_;
};

/// Fills in what lets a run jump from the start of `loop` to its last pass. That is sound when only its
/// test ends it, and both sides of the test change by a fixed amount in each pass.
void find_linear_form(Instruction& loop, const std::vector<bool>& knowable) {
    Control& control = *loop.control;
    PassAnalysis passes(control);
    for (const Register at : control.writes) {
        if (const auto type = passes.induction_type(at)) control.inductions.push_back({at, *type});
    }
    // The jump runs the first part unseen, which must not hide a barrier.
    bool first_meets = false;
    for_each_instruction(control.first,
                         [&](const Instruction& each) { first_meets |= each.op == Opcode::meet; });
    if (control.leaves != no_scope || first_meets) return;
    const Instruction* test = loop.a >= control.own_registers ? passes.definition(loop.a) : nullptr;
    if (test == nullptr || !is_comparison(test->op) || test->op == Opcode::equal) return;
    if (test != &control.first.back() || !passes.is_linear(test->a) || !passes.is_linear(test->b)) return;
    control.linear_test = test;
    control.passes_differ = std::ranges::count_if(control.writes, [&](Register at) { return knowable[at]; }) >
                            std::ssize(control.inductions);
    for_each_inside(control, [&](const Instruction& each) {
        control.passes_differ |= each.op == Opcode::branch || each.op == Opcode::remainder ||
                                 each.op == Opcode::bit_xor || each.op == Opcode::bit_and;
    });
}

template <typename Number>
void sort_and_drop_repeats(std::vector<Number>& numbers) {
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

/// Fills in each `Control` of a slice.
class Summariser {
public:
    explicit Summariser(KernelIr& ir)
        : ir_(ir), knowable_(knowable_registers(ir)), only_writer_(ir.registers.size()) {
        std::vector<unsigned> writers(ir.registers.size());
        for_each_instruction(ir.code, [&](const Instruction& each) {
            only_writer_[each.to] = ++writers[each.to] == 1 ? &each : nullptr;
        });
        for (Instruction& each : ir.code) {
            if (each.control) summarise(each);
        }
    }

private:
    /// Gives the registers from outside that it may set afresh.
    std::vector<Register> summarise(Instruction& instruction) {
        Control& control = *instruction.control;
        control.number = ++controls_;
        std::vector<Register> resets;
        for (Block* code : {&control.first, &control.second}) {
            for (Instruction& each : *code) {
                if (each.control) {
                    append(resets, summarise(each));
                    add_inner(control, *each.control);
                } else {
                    if (!starts_from(each, each.to, 0)) resets.push_back(each.to);
                    add_instruction(control, each);
                }
            }
        }
        if (control.leaves >= control.own_scopes) control.leaves = no_scope;
        for (std::vector<Register>* registers : {&control.writes, &resets}) {
            std::erase_if(*registers,
                          [&](Register at) { return at == no_register || at >= control.own_registers; });
            sort_and_drop_repeats(*registers);
        }
        std::ranges::set_difference(control.writes, resets, std::back_inserter(control.accumulators));
        sort_and_drop_repeats(control.overwrites);
        if (instruction.op == Opcode::loop) find_linear_form(instruction, knowable_);
        return resets;
    }

    static void append(std::vector<uint32_t>& list, const std::vector<uint32_t>& more) {
        list.insert(list.end(), more.begin(), more.end());
    }

    static void add_meetings(Control& control, const Range& places) {
        if (places.size() == 0) return;
        if (control.meetings.size() == 0) control.meetings = places;
        control.meetings = {std::min(control.meetings.begin, places.begin),
                            std::max(control.meetings.end, places.end)};
    }

    static void add_inner(Control& control, const Control& inner) {
        append(control.writes, inner.writes);
        append(control.overwrites, inner.overwrites);
        add_meetings(control, inner.meetings);
        control.leaves = std::min(control.leaves, inner.leaves);
    }

    void add_instruction(Control& control, const Instruction& each) const {
        control.writes.push_back(each.to);
        if (each.op == Opcode::leave) control.leaves = std::min<ScopeId>(control.leaves, each.detail);
        if (each.op == Opcode::meet) add_meetings(control, {each.place, each.place + 1});
        if (each.op == Opcode::access && ir_.sites[each.detail].overwrites())
            append(control.overwrites, ir_.sites[each.detail].targets);
    }

    /// Whether the result of `instruction` is computed from the value of `source`.
    bool starts_from(const Instruction& instruction, Register source, int depth) const {
        constexpr int max_depth = 6;
        const auto leads_there = [&](Register operand) {
            const Instruction* writer =
                operand > source && depth < max_depth ? only_writer_[operand] : nullptr;
            return operand == source || (writer != nullptr && starts_from(*writer, source, depth + 1));
        };
        if (instruction.op == Opcode::either) return leads_there(instruction.a) && leads_there(instruction.b);
        return (is_arithmetic(instruction.op) || instruction.op == Opcode::unknown) &&
               (leads_there(instruction.a) || leads_there(instruction.b));
    }

    const KernelIr& ir_;
    std::vector<bool> knowable_;
    std::vector<const Instruction*> only_writer_;
    uint32_t controls_ = 0;
};

bool involves_groups(const Instruction& instruction) {
    const auto query = static_cast<ItemQuery>(instruction.detail);
    return instruction.op == Opcode::meet || (instruction.op == Opcode::query &&
                                              (query == ItemQuery::local_id || query == ItemQuery::group_id));
}

Block copy_of(const Block& code) {
    Block copy;
    copy.reserve(code.size());
    for (const Instruction& each : code) {
        copy.push_back({each.op, each.type, each.to, each.a, each.b, each.detail, nullptr, each.place});
        if (const Control* control = each.control.get()) {
            copy.back().control = std::make_unique<Control>(
                Control{copy_of(control->first), copy_of(control->second), control->own_registers,
                        control->own_scopes, control->counter});
        }
    }
    return copy;
}

bool is_wanted(Slice slice, const AccessSite& site, const KernelIr& ir) {
    const auto may_touch = [&](MemoryObject::Space space) {
        return std::ranges::any_of(site.targets, [&](uint32_t object) {
            return object != no_object && ir.objects[object].space == space;
        });
    };
    switch (slice) {
        case Slice::bounds: return site.bytes > 0;
        case Slice::meetings: return false;
        case Slice::sharing:
            return may_touch(MemoryObject::Space::global) || may_touch(MemoryObject::Space::local);
        case Slice::reach: return may_touch(MemoryObject::Space::global);
        case Slice::values:
        case Slice::operations: break;
    }
    return true;
}

bool is_wanted(Slice slice, const Instruction& instruction) {
    switch (instruction.op) {
        case Opcode::access: return true;
        case Opcode::meet:
            return slice == Slice::meetings || slice == Slice::sharing || slice == Slice::values;
        case Opcode::if_fits: return slice == Slice::operations;
        default: return false;
    }
}

KernelIr make_slice(const KernelIr& full, Slice slice) {
    KernelIr ir{copy_of(full.code), full.registers, full.inputs, full.objects, full.sites, full.places};
    const bool keeps_values = slice == Slice::sharing || slice == Slice::values;
    for_each_instruction(ir.code, [&](Instruction& each) {
        if (each.op != Opcode::access) return;
        const AccessSite& site = ir.sites[each.detail];
        if (!keeps_values && site.writes()) each.b = no_register;
        if (!is_wanted(slice, site, ir)) each = {Opcode::opaque, {}, each.to};
    });
    if (!keeps_values && slice != Slice::reach) drop_unknowable(ir.code, knowable_registers(ir), true);
    Slicer slicer(ir, [&](const Instruction& each) { return is_wanted(slice, each); });
    slicer.sweep(ir.code);
    std::erase_if(ir.inputs, [&](const KernelInput& input) { return !slicer.is_live(input.at); });
    const Summariser summariser(ir);
    for_each_instruction(ir.code,
                         [&](const Instruction& each) { ir.depends_on_groups |= involves_groups(each); });
    return ir;
}

}  // namespace

const KernelIr& Slices::get(Slice slice) const {
    Made& made = made_[static_cast<size_t>(slice)];
    std::call_once(made.once, [&] { made.ir = make_slice(full_, slice); });
    return made.ir;
}

bool Slices::needs(Slice slice, size_t parameter) const {
    return std::ranges::count(get(slice).inputs, parameter, &KernelInput::parameter) > 0;
}

}  // namespace clpipe::reflection
