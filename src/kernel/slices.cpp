#include <algorithm>
#include <unordered_map>

#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

bool has_knowable_operands(const Instruction& instruction, const std::vector<bool>& knowable) {
    return knowable[instruction.a] && (instruction.b == no_register || knowable[instruction.b]);
}

/// The registers that hold a known value at some time.
std::vector<bool> knowable_registers(const KernelIr& ir) {
    std::vector<bool> knowable(ir.registers.size());
    for (size_t i = 0; i < knowable.size(); ++i) knowable[i] = ir.registers[i].known;
    for (const KernelInput& input : ir.inputs) knowable[input.at] = true;
    spread(ir, [&](const Instruction& each) {
        const bool was_knowable = knowable[each.to];
        if ((is_arithmetic(each.op) || each.op == Opcode::query) && has_knowable_operands(each, knowable))
            knowable[each.to] = true;
        return knowable[each.to] != was_knowable;
    });
    return knowable;
}

/// Replaces each instruction that depends on data with an `unknown` that has no operands, so that the code
/// which fed it can go. `certain` is false under a condition on data, where a run never goes.
void drop_unknowable(Block& code, const std::vector<bool>& knowable, const KernelIr& ir, bool certain) {
    for (Instruction& each : code) {
        const bool operands_known = has_knowable_operands(each, knowable);
        if (each.control) {
            const bool decided = each.op == Opcode::scope || operands_known;
            drop_unknowable(each.control->first, knowable, ir,
                            certain && (decided || each.op == Opcode::loop));
            drop_unknowable(each.control->second, knowable, ir, certain && decided);
            continue;
        }
        const bool useless = each.op == Opcode::escape || each.op == Opcode::unknown || !operands_known ||
                             !certain || (each.op == Opcode::access && ir.sites[each.detail].bytes == 0);
        if (useless && each.op != Opcode::leave) each = {Opcode::unknown, {}, each.to};
    }
}

/// Finds the registers that accesses depend on, and removes the code that feeds none of them.
class Slicer {
public:
    explicit Slicer(const KernelIr& ir) : live_(ir.registers.size()) {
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
        Effect effect{instruction.op == Opcode::access || is_live(instruction.to)};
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
            invariant = each != nullptr && each->op != Opcode::unknown && is_invariant(each->a, depth + 1) &&
                        is_invariant(each->b, depth + 1);
        }
        return *invariant;
    }

    const Control& loop_;
    std::unordered_map<Register, Written> registers_;
};

/// Fills in what lets a run jump from the start of `loop` to its last pass. That is sound when only its
/// test ends it, and both sides of the test change by a fixed amount in each pass.
void find_linear_form(Instruction& loop) {
    Control& control = *loop.control;
    if (control.leaves != no_scope) return;
    PassAnalysis passes(control);
    const Instruction* test = loop.a >= control.own_registers ? passes.definition(loop.a) : nullptr;
    if (test == nullptr || !is_comparison(test->op) || test->op == Opcode::equal) return;
    if (test != &control.first.back() || !passes.is_linear(test->a) || !passes.is_linear(test->b)) return;
    control.linear_test = test;
    for (const Register at : control.writes) {
        if (const auto type = passes.induction_type(at)) control.inductions.push_back({at, *type});
    }
    control.passes_differ = control.inductions.size() < control.writes.size();
    for_each_inside(control, [&](const Instruction& each) {
        control.passes_differ |= each.op == Opcode::branch || each.op == Opcode::remainder ||
                                 each.op == Opcode::bit_xor || each.op == Opcode::bit_and;
    });
}

/// Fills in the `Control` of `instruction` and those inside it.
void summarise(Instruction& instruction) {
    Control& control = *instruction.control;
    for (Block* code : {&control.first, &control.second}) {
        for (Instruction& each : *code) {
            if (each.to != no_register) control.writes.push_back(each.to);
            if (each.op == Opcode::leave) control.leaves = std::min<ScopeId>(control.leaves, each.detail);
            if (!each.control) continue;
            summarise(each);
            control.writes.insert(control.writes.end(), each.control->writes.begin(),
                                  each.control->writes.end());
            control.leaves = std::min(control.leaves, each.control->leaves);
        }
    }
    if (control.leaves >= control.own_scopes) control.leaves = no_scope;
    std::erase_if(control.writes, [&](Register at) { return at >= control.own_registers; });
    std::ranges::sort(control.writes);
    control.writes.erase(std::unique(control.writes.begin(), control.writes.end()), control.writes.end());
    if (instruction.op == Opcode::loop) find_linear_form(instruction);
}

bool asks_about_groups(const Instruction& instruction) {
    const auto query = static_cast<ItemQuery>(instruction.detail);
    return instruction.op == Opcode::query && (query == ItemQuery::local_id || query == ItemQuery::group_id);
}

}  // namespace

void prepare_for_bounds(KernelIr& ir) {
    drop_unknowable(ir.code, knowable_registers(ir), ir, true);
    Slicer slicer(ir);
    slicer.sweep(ir.code);
    std::erase_if(ir.inputs, [&](const KernelInput& input) { return !slicer.is_live(input.at); });
    for (Instruction& each : ir.code) {
        if (each.control) summarise(each);
    }
    for_each_instruction(ir.code,
                         [&](const Instruction& each) { ir.depends_on_groups |= asks_about_groups(each); });
}

}  // namespace clpipe::reflection
