#include <algorithm>

#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

/// One pass over the code. A constant that it folds may let the next pass remove a branch.
class Simplifier {
public:
    explicit Simplifier(KernelIr& ir) : registers_(ir.registers), writes_(ir.registers.size()) {
        for_each_instruction(ir.code, [&](const Instruction& each) {
            ++writes_[each.to];
            if (each.op == Opcode::leave) left_.push_back(static_cast<ScopeId>(each.detail));
        });
        std::ranges::sort(left_);
    }

    bool changed() const { return changed_; }

    void rewrite(Block& code) {
        Block kept;
        append(std::move(code), kept);
        code = std::move(kept);
    }

private:
    void append(Block code, Block& kept) {
        for (Instruction& instruction : code) {
            if (!kept.empty() && kept.back().op == Opcode::leave) {
                changed_ = true;
            } else if (instruction.control) {
                append_control(std::move(instruction), kept);
            } else if (!folds(instruction)) {
                kept.push_back(std::move(instruction));
            }
        }
    }

    bool folds(const Instruction& instruction) {
        if (!is_arithmetic(instruction.op) || writes_[instruction.to] != 1) return false;
        const Datum result = compute(instruction, registers_[instruction.a], registers_[instruction.b]);
        if (result.known) registers_[instruction.to] = result;
        changed_ |= result.known;
        return result.known;
    }

    void append_control(Instruction instruction, Block& kept) {
        Control& control = *instruction.control;
        const Datum& condition = registers_[instruction.a];
        if (instruction.op == Opcode::branch && condition.known) {
            return replace_with(condition.is_true() ? control.first : control.second, kept);
        }
        if (instruction.op == Opcode::scope && !std::ranges::binary_search(left_, instruction.detail)) {
            return replace_with(control.first, kept);
        }
        rewrite(control.first);
        rewrite(control.second);
        if (instruction.op == Opcode::loop && condition.known && !condition.is_true())
            return replace_with(control.first, kept);
        const Block& inside = control.first;
        if (instruction.op == Opcode::scope && !inside.empty() && inside.back().op == Opcode::leave &&
            inside.back().detail == instruction.detail) {
            control.first.pop_back();
            changed_ = true;
        }
        kept.push_back(std::move(instruction));
    }

    void replace_with(Block& code, Block& kept) {
        changed_ = true;
        append(std::move(code), kept);
    }

    std::vector<Datum>& registers_;
    std::vector<unsigned> writes_;
    std::vector<ScopeId> left_;
    bool changed_ = false;
};

}  // namespace

void simplify(KernelIr& ir) {
    constexpr int max_passes = 12;
    for (int pass = 0; pass < max_passes; ++pass) {
        Simplifier simplifier(ir);
        simplifier.rewrite(ir.code);
        if (!simplifier.changed()) return;
    }
}

}  // namespace clpipe::reflection
