#pragma once

#include <functional>
#include <memory>
#include <span>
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

    /// Like `compute`, for an instruction that a message may cite.
    Register compute_at(Name place, Opcode op, IntegerType type, Register a = no_register,
                        Register b = no_register, uint64_t detail = 0) {
        return add({op, type, fresh(), a, b, detail, nullptr, add_place(std::move(place))}).to;
    }

    /// A value that is not followed, but comes from `sources` in the way that `how` says.
    Register unknown(const std::vector<Register>& sources, Opcode how = Opcode::unknown) {
        if (sources.empty()) return compute(how, {}, no_register);
        Register result = compute(how, {}, sources.front(), sources.back());
        for (size_t i = 1; i + 1 < sources.size(); ++i) {
            if (sources[i] != sources[i - 1]) result = compute(how, {}, result, sources[i]);
        }
        return result;
    }

    /// The same for a floating-point operation or literal.
    Register floating(FloatRole role, const std::vector<Register>& sources, const Span& span) {
        const size_t first = code_->size();
        const Register result = unknown(sources);
        const uint32_t place = span ? add_place({"", span}) : 0;
        for (Instruction& each : std::span(*code_).subspan(first)) {
            each.detail = static_cast<uint64_t>(role);
            each.place = place;
        }
        return result;
    }

    /// One register that stands for all the lanes or fields in `parts`.
    Register merged(const std::vector<Register>& parts) {
        return parts.size() == 1 ? parts.front() : unknown(parts, Opcode::either);
    }

    Register opaque() { return unknown({}, Opcode::opaque); }
    /// A pointer that may point anywhere, whereas `opaque()` is one that reaches no argument or global
    /// variable.
    Register any_pointer() { return unknown({constant(0)}, Opcode::opaque); }
    void copy(Register to, Register from) { add({Opcode::copy, {}, to, from}); }
    void escape(Register pointer) { add({Opcode::escape, {}, no_register, pointer}); }
    void leave(ScopeId scope, const Span& span) {
        add({Opcode::leave,
             {},
             no_register,
             no_register,
             no_register,
             scope,
             nullptr,
             add_place({"", span})});
    }

    /// Gives what it loads.
    Register access(AccessSite site, Register address, Register operand = no_register) {
        ir_.sites.push_back(std::move(site));
        return compute(Opcode::access, {}, address, operand, ir_.sites.size() - 1);
    }

    /// Without `fences` it may order all memory.
    void meet(Name place, Meeting kind, Register fences = no_register) {
        add({Opcode::meet,
             {},
             no_register,
             fences,
             no_register,
             static_cast<uint64_t>(kind),
             nullptr,
             add_place(std::move(place))});
    }

    void branch(
        Register condition, const Span& span, const Part& if_true, const Part& if_false = [] {}) {
        Instruction& added = add_control(Opcode::branch, if_true, if_false);
        added.a = condition;
        added.place = add_place({"", span});
    }

    /// Repeats `test` and `rest` until the register that `test` gives is false.
    Control& loop(const std::function<Register()>& test, const Span& span, const Part& rest) {
        Register condition = no_register;
        Instruction& added = add_control(
            Opcode::loop, [&] { condition = test(); }, rest);
        added.a = condition;
        added.place = add_place({"", span});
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
    uint32_t add_place(Name place) {
        ir_.places.push_back(std::move(place));
        return static_cast<uint32_t>(ir_.places.size() - 1);
    }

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
