#include "kernel/prepare.hpp"

#include <algorithm>

#include "kernel/linear_loops.hpp"

namespace clpipe::reflection {
namespace {

/// The registers that hold a known value at some time.
std::vector<bool> knowable_registers(const AccessModel& model) {
    std::vector<bool> knowable(model.registers.size());
    for (size_t i = 0; i < knowable.size(); ++i) knowable[i] = model.registers[i].known;
    for (const KernelInput& input : model.inputs) knowable[input.at] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for_each_instruction(model.code, [&](const Instruction& each) {
            const bool computed = is_arithmetic(each.op) || each.op == Opcode::query;
            if (!computed || knowable[each.to] || !knowable[each.a] ||
                (each.b != no_register && !knowable[each.b]))
                return;
            changed = knowable[each.to] = true;
        });
    }
    return knowable;
}

/// Whatever depends on data only makes its target unknown, and needs none of its operands.
void drop_unknowable(Code& code, const std::vector<bool>& knowable, const AccessModel& model, bool certain) {
    for (Instruction& each : code) {
        const bool operands_known = knowable[each.a] && (each.b == no_register || knowable[each.b]);
        if (each.control) {
            const bool decided = each.op == Opcode::scope || operands_known;
            drop_unknowable(each.control->first, knowable, model,
                            certain && (decided || each.op == Opcode::loop));
            drop_unknowable(each.control->second, knowable, model, certain && decided);
            continue;
        }
        const bool useless = each.op == Opcode::escape || each.op == Opcode::unknown || !operands_known ||
                             !certain || (each.op == Opcode::access && model.sites[each.detail].bytes == 0);
        if (useless && each.op != Opcode::leave) each = {Opcode::unknown, {}, each.to};
    }
}

/// Finds the registers that accesses depend on, and removes the code that feeds none of them.
class Slicer {
public:
    explicit Slicer(const AccessModel& model) : live_(model.registers.size()) {
        do {
            changed_ = false;
            mark(model.code);
        } while (changed_);
    }

    bool is_live(Register at) const { return at != no_register && live_[at]; }

    void sweep(Code& code) {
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

    Effect mark(const Code& code) {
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

void summarise(Instruction& instruction) {
    Control& control = *instruction.control;
    for (Code* code : {&control.first, &control.second}) {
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
    std::sort(control.writes.begin(), control.writes.end());
    control.writes.erase(std::unique(control.writes.begin(), control.writes.end()), control.writes.end());
    if (instruction.op == Opcode::loop) find_linear_form(instruction);
}

bool asks_about_groups(const Instruction& instruction) {
    const auto query = static_cast<ItemQuery>(instruction.detail);
    return instruction.op == Opcode::query && (query == ItemQuery::local_id || query == ItemQuery::group_id);
}

}  // namespace

void prepare_for_bounds(AccessModel& model) {
    drop_unknowable(model.code, knowable_registers(model), model, true);
    Slicer slicer(model);
    slicer.sweep(model.code);
    std::erase_if(model.inputs, [&](const KernelInput& input) { return !slicer.is_live(input.at); });
    for (Instruction& each : model.code) {
        if (each.control) summarise(each);
    }
    for_each_instruction(
        model.code, [&](const Instruction& each) { model.depends_on_groups |= asks_about_groups(each); });
}

}  // namespace clpipe::reflection
