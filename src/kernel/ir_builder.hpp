#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "kernel/ir.hpp"

namespace clpipe::reflection {

/// Appends instructions to a kernel's IR. The parts of a branch, a loop or a scope are given as
/// functions that append theirs.
class IrBuilder {
public:
    using Part = std::function<void()>;

    explicit IrBuilder(KernelIr& ir) : ir_(ir), code_(&ir.code) {}

    size_t size() const { return instructions_; }

    Register fresh(Datum value = {}) {
        ir_.registers.push_back(value);
        return static_cast<Register>(ir_.registers.size() - 1);
    }

    Register constant(int64_t number) {
        Register& known = constants_[number];
        if (known == no_register) known = fresh(Datum::of(number));
        return known;
    }

    /// Adds `object`, and gives a pointer to its start.
    Register address_of(MemoryObject object) {
        ir_.objects.push_back(std::move(object));
        return fresh({0, static_cast<uint32_t>(ir_.objects.size() - 1), true});
    }

    Register compute(Opcode op, IntegerType type, Register a, Register b = no_register, uint64_t detail = 0) {
        return add({op, type, fresh(), a, b, detail}).to;
    }

    /// A value that is not followed, but depends on `sources`.
    Register unknown(const std::vector<Register>& sources = {}) {
        if (sources.empty()) return compute(Opcode::unknown, {}, no_register);
        Register result = compute(Opcode::unknown, {}, sources.front(), sources.back());
        for (size_t i = 1; i + 1 < sources.size(); ++i) {
            if (sources[i] != sources[i - 1]) result = compute(Opcode::unknown, {}, result, sources[i]);
        }
        return result;
    }

    /// A pointer that may point anywhere, whereas `unknown()` is one that was never set.
    Register any_pointer() { return unknown({constant(0)}); }
    void copy(Register to, Register from) { add({Opcode::copy, {}, to, from}); }
    void escape(Register pointer) { add({Opcode::escape, {}, no_register, pointer}); }
    void leave(ScopeId scope) { add({Opcode::leave, {}, no_register, no_register, no_register, scope}); }

    void access(AccessSite site, Register address, Register sampler = no_register) {
        add({Opcode::access, {}, no_register, address, sampler, ir_.sites.size()});
        ir_.sites.push_back(std::move(site));
    }

    void branch(
        Register condition, const Part& if_true, const Part& if_false = [] {}) {
        add_control(Opcode::branch, if_true, if_false).a = condition;
    }

    /// Repeats `test` and `rest` until the register that `test` gives is false.
    Control& loop(const std::function<Register()>& test, const Part& rest) {
        Register condition = no_register;
        Instruction& added = add_control(
            Opcode::loop, [&] { condition = test(); }, rest);
        added.a = condition;
        return *added.control;
    }

    /// `inside` may `leave` the scope that it is given.
    void scope(const std::function<void(ScopeId)>& inside) {
        const ScopeId id = scopes_;
        add_control(
            Opcode::scope, [&] { inside(scopes_++); }, [] {})
            .detail = id;
    }

private:
    Instruction& add(Instruction instruction) {
        ++instructions_;
        return code_->emplace_back(std::move(instruction));
    }

    Instruction& add_control(Opcode op, const Part& first, const Part& second) {
        auto control = std::make_unique<Control>();
        control->own_registers = static_cast<Register>(ir_.registers.size());
        control->own_scopes = scopes_;
        Block* const outer = std::exchange(code_, &control->first);
        first();
        code_ = &control->second;
        second();
        code_ = outer;
        return add({op, {}, no_register, no_register, no_register, 0, std::move(control)});
    }

    KernelIr& ir_;
    Block* code_;
    std::unordered_map<int64_t, Register> constants_;
    ScopeId scopes_ = 0;
    size_t instructions_ = 0;
};

}  // namespace clpipe::reflection
