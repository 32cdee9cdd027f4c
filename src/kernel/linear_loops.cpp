#include "kernel/linear_loops.hpp"

#include <algorithm>
#include <unordered_map>

namespace clpipe::reflection {
namespace {

/// Tells how registers change from one pass of a loop to the next.
class PassAnalysis {
public:
    explicit PassAnalysis(const Control& loop) : loop_(loop) {
        for (const Code* code : {&loop.first, &loop.second}) {
            for_each_instruction(*code, [&](const Instruction& each) { ++registers_[each.to].writes; });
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

}  // namespace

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
    for (const Code* code : {&control.first, &control.second}) {
        for_each_instruction(*code, [&](const Instruction& each) {
            control.passes_differ |= each.op == Opcode::branch || each.op == Opcode::remainder ||
                                     each.op == Opcode::bit_xor || each.op == Opcode::bit_and;
        });
    }
}

}  // namespace clpipe::reflection
