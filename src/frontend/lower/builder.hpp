#pragma once

#include <functional>
#include <unordered_map>

#include "kernel/model.hpp"

namespace clpipe::reflection {

/// Appends instructions to a model.
class ModelBuilder {
public:
    using Part = std::function<void()>;

    explicit ModelBuilder(AccessModel& model) : model_(model), code_(&model.code) {}

    size_t size() const { return instructions_; }

    Register fresh();
    Register constant(int64_t number);
    /// Adds `object`, and gives a pointer to its start.
    Register address_of(MemoryObject object);

    Register compute(Opcode op, IntegerType type, Register a, Register b = no_register, uint64_t detail = 0);
    /// A value that is not followed, but depends on `sources`.
    Register unknown(const std::vector<Register>& sources = {});
    void copy(Register to, Register from);
    void access(AccessSite site, Register address, Register sampler = no_register);
    void escape(Register pointer);

    void branch(
        Register condition, const Part& if_true, const Part& if_false = [] {});
    /// Repeats `test` and `rest` until the register that `test` gives is false.
    Control& loop(const std::function<Register()>& test, const Part& rest);
    /// `inside` may `leave` the scope that it is given.
    void scope(const std::function<void(ScopeId)>& inside);
    void leave(ScopeId scope);

private:
    void add(Instruction instruction);
    std::unique_ptr<Control> start_control() const;
    void fill(Code& code, const Part& part);

    AccessModel& model_;
    Code* code_;
    std::unordered_map<int64_t, Register> constants_;
    ScopeId scopes_ = 0;
    size_t instructions_ = 0;
};

}  // namespace clpipe::reflection
