#include "frontend/lower/builder.hpp"

#include <utility>

namespace clpipe::reflection {

Register ModelBuilder::fresh() {
    model_.registers.emplace_back();
    return static_cast<Register>(model_.registers.size() - 1);
}

Register ModelBuilder::constant(int64_t number) {
    Register& known = constants_[number];
    if (known == no_register) {
        known = fresh();
        model_.registers[known] = Datum::of(number);
    }
    return known;
}

Register ModelBuilder::address_of(MemoryObject object) {
    const Register address = fresh();
    model_.registers[address] = {0, static_cast<uint32_t>(model_.objects.size()), true};
    model_.objects.push_back(std::move(object));
    return address;
}

Register ModelBuilder::compute(Opcode op, IntegerType type, Register a, Register b, uint64_t detail) {
    const Register to = fresh();
    add({op, type, to, a, b, detail});
    return to;
}

Register ModelBuilder::unknown(const std::vector<Register>& sources) {
    Register result = compute(Opcode::unknown, {}, sources.empty() ? no_register : sources.front(),
                              sources.empty() ? no_register : sources.back());
    for (size_t i = 1; i + 1 < sources.size(); ++i) {
        if (sources[i] != sources[i - 1]) result = compute(Opcode::unknown, {}, result, sources[i]);
    }
    return result;
}

void ModelBuilder::copy(Register to, Register from) {
    add({Opcode::copy, {}, to, from});
}

void ModelBuilder::access(AccessSite site, Register address, Register sampler) {
    add({Opcode::access, {}, no_register, address, sampler, model_.sites.size()});
    model_.sites.push_back(std::move(site));
}

void ModelBuilder::escape(Register pointer) {
    add({Opcode::escape, {}, no_register, pointer});
}

void ModelBuilder::branch(Register condition, const Part& if_true, const Part& if_false) {
    auto control = start_control();
    fill(control->first, if_true);
    fill(control->second, if_false);
    add({Opcode::branch, {}, no_register, condition, no_register, 0, std::move(control)});
}

Control& ModelBuilder::loop(const std::function<Register()>& test, const Part& rest) {
    auto control = start_control();
    Register condition = no_register;
    fill(control->first, [&] { condition = test(); });
    fill(control->second, rest);
    add({Opcode::loop, {}, no_register, condition, no_register, 0, std::move(control)});
    return *code_->back().control;
}

void ModelBuilder::scope(const std::function<void(ScopeId)>& inside) {
    auto control = start_control();
    const ScopeId id = scopes_++;
    fill(control->first, [&] { inside(id); });
    add({Opcode::scope, {}, no_register, no_register, no_register, id, std::move(control)});
}

void ModelBuilder::leave(ScopeId scope) {
    add({Opcode::leave, {}, no_register, no_register, no_register, scope});
}

void ModelBuilder::add(Instruction instruction) {
    ++instructions_;
    code_->push_back(std::move(instruction));
}

std::unique_ptr<Control> ModelBuilder::start_control() const {
    auto control = std::make_unique<Control>();
    control->own_registers = static_cast<Register>(model_.registers.size());
    control->own_scopes = scopes_;
    return control;
}

void ModelBuilder::fill(Code& code, const Part& part) {
    Code* const outer = std::exchange(code_, &code);
    part();
    code_ = outer;
}

}  // namespace clpipe::reflection
