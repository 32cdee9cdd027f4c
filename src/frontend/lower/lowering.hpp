#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "frontend/clang/printed_text.hpp"
#include "frontend/clang/unit.hpp"
#include "kernel/ir_builder.hpp"

// From clang's syntax tree to the kernel IR, in two steps. syntax.cpp copies a function's tree once and adds
// what libclang leaves out. `Lowering` then walks that copy for each call of the function.
namespace clpipe::reflection {

/// A statement, an expression or a variable's declaration, with what libclang leaves out.
struct Syntax {
    Cursor cursor;
    ClangType type;
    /// A variable's only part is its initialiser.
    std::vector<Syntax> parts;
    std::string op;
    bool postfix = false;
    /// It picks some lanes of a vector, as `.x` and `.lo` do.
    bool is_swizzle = false;
    std::vector<unsigned> lanes;
    ForParts loop;

    CXCursorKind kind() const { return cursor.kind(); }
    bool is_address() const { return type.is_address(); }
};

struct FunctionSyntax {
    Syntax body;
    /// The variables that something may reach through a pointer.
    std::unordered_set<Cursor, CursorHash> in_memory;
    /// False when some swizzle could not be told from a cast, so no vector's lanes can be trusted.
    bool lanes_known = true;
    /// Why the function cannot be followed, such as "has a goto". The rest is then not valid.
    std::string obstacle;
};

/// The functions of a program, each read when it is first called.
class FunctionLibrary {
public:
    /// `doubts` holds the functions that the device's compiler may read differently, with the reasons.
    explicit FunctionLibrary(CursorMap<std::string> doubts) : doubts_(std::move(doubts)) {}

    bool is_doubtful(const Cursor& function) const { return doubts_.contains(function); }
    const FunctionSyntax& find(const Cursor& function);

private:
    CursorMap<std::string> doubts_;
    CursorMap<FunctionSyntax> functions_;
};

/// Of an integer or a `bool`, or of each lane of an integer vector.
std::optional<IntegerType> integer_type_of(const ClangType& type);

/// A floating-point number, or a vector of them.
bool holds_floats(const ClangType& type);

/// Where one register's value lies in the bytes of the whole.
struct RegisterSlot {
    uint64_t offset = 0;
    /// Absent when it is not an integer.
    std::optional<IntegerType> type;
};

/// An integer vector has a register for each lane, a struct has those of its fields, and all else has one.
std::vector<RegisterSlot> register_slots(const ClangType& type);
inline size_t register_count(const ClangType& type) {
    return register_slots(type).size();
}

/// Arithmetic on a pointer to `void` counts bytes.
inline uint64_t pointee_bytes(const ClangType& pointer) {
    return std::max<uint64_t>(pointer.inner().size(), 1);
}

/// The qualifiers of an array's elements are kept on the array.
inline ClangSpace pointee_space(const ClangType& address) {
    return (address.is_array() ? address : address.inner()).space();
}

/// Turns one kernel, with the functions that it calls, into IR. Whatever it cannot express becomes an
/// unknown value, and each pointer that goes into such a value escapes.
class Lowering {
public:
    /// Null when the kernel cannot be followed. Says in `not_analysed` why all or part of it is left out.
    static std::unique_ptr<KernelIr> lower(const Unit& unit, FunctionLibrary& functions, const Cursor& kernel,
                                           unsigned address_bits, std::string& not_analysed);

private:
    /// A value, split as `register_slots` says.
    using Registers = std::vector<Register>;

    /// What can be assigned: either registers or an address.
    struct Place {
        Registers registers;
        Register address = no_register;
        uint64_t bytes = 0;
        uint64_t alignment = 1;
        /// It is only some lanes of its one register, or of its bytes.
        bool partial = false;
        uint64_t bytes_past_aligned = 0;

        bool in_memory() const { return registers.empty(); }
    };

    /// One inlined call.
    struct Frame {
        const FunctionSyntax* syntax = nullptr;
        const Frame* caller = nullptr;
        CursorMap<Registers> variables;
        Registers result;
        ScopeId on_return = no_scope;
        ScopeId on_break = no_scope;
        ScopeId on_continue = no_scope;
    };

    struct Call {
        const Syntax& node;
        std::string name;
        std::vector<Registers> arguments;

        const Syntax& argument(size_t i) const { return node.parts[i + 1]; }
    };

    Lowering(const Unit& unit, FunctionLibrary& functions, KernelIr& ir, unsigned address_bits);

    // lower_statements.cpp
    Registers kernel_argument(const Cursor& parameter, size_t index);
    Registers inline_function(const Cursor& function, const FunctionSyntax& syntax,
                              const std::vector<Registers>& arguments, size_t result_count);
    void declare(const Cursor& variable, const Registers& initial);
    void statement(const Syntax& node);
    void loop_statement(const Syntax& body, const Syntax* test, const Syntax* step, bool body_first);
    NamedRegister counter_in(const Syntax& test, const Control& loop) const;
    void switch_statement(const Syntax& node);
    void leave_out(const std::string& reason);

    // lower_places.cpp
    Place place(const Syntax& node);
    Place variable_place(const Syntax& node);
    Register variable_address(const Cursor& variable);
    Place element_place(const Syntax& node);
    Place member_place(const Syntax& node);
    Place lanes_place(const Syntax& node);
    Registers load(const Place& from, const Syntax& node);
    void store(const Place& to, const Registers& value, const Syntax& node);
    /// Changes a place in memory by `operand`, as `+=` does. Gives the result.
    Registers update(const Place& target, const Registers& operand, const Syntax& node, FloatRole role);
    AccessSite site_of(const Place& place, const Syntax& node, AccessSite::Kind kind) const;
    void assign(const Registers& to, const Registers& value);
    void let_escape(const Registers& value, const ClangType& type);
    Register advance(Register pointer, Register elements, uint64_t element_bytes);

    // lower_expressions.cpp
    Registers value(const Syntax& node);
    Registers unknown_value(const ClangType& type, const Registers& sources, Opcode how = Opcode::unknown);
    /// The same, for what may be a floating-point operation.
    Registers rounded_value(const Syntax& node, const Registers& sources, FloatRole role);
    Registers fresh_registers(size_t count);
    Registers converted(const Registers& from, const ClangType& from_type, const ClangType& to_type);
    Registers list_value(const Syntax& node);
    Registers unary(const Syntax& node);
    Registers increment(const Syntax& node);
    Registers binary(const Syntax& node);
    Registers compound_assignment(const Syntax& node);
    Registers short_circuit(const Syntax& node);
    Registers choice(const Syntax& node);
    Registers arithmetic(std::string_view op, const Registers& a, const Registers& b, const Syntax& node);
    Registers lanewise(Opcode op, IntegerType type, const Registers& a, const Registers& b);
    /// Like `lanewise` for the operator `node`. A division notes its divisor.
    Registers operate(Opcode op, IntegerType type, const Registers& a, const Registers& b,
                      const Syntax& node);
    Register truth(Register of);

    // lower_calls.cpp
    Registers call_value(const Syntax& node);
    /// Why `call` is not inlined, or empty.
    std::string obstacle_to(const Call& call, const Cursor& definition) const;
    std::optional<Registers> work_item_call(const Call& call);
    std::optional<Registers> integer_call(const Call& call);
    /// False unless the call involves other work-items.
    bool group_call(const Call& call);
    /// Nothing unless the call is one whose use of its pointers is known.
    std::optional<Register> memory_call(const Call& call, const Registers& sources);
    Register vector_transfer(const Call& call);
    void group_copy(const Call& call);
    Register image_call(const Call& call);
    /// An access to `count` elements from `element` on, behind one of the call's pointers.
    Register touch(const Call& call, size_t argument, AccessSite::Kind kind, AccessSite::Manner manner,
                   Register element, Register operand = no_register, uint64_t count = 1);
    Span span_of(const Syntax& node) const { return unit_.span(node.cursor); }
    Name place_of(const Call& call) const { return {call.name, unit_.name_span(call.node.cursor)}; }

    const Unit& unit_;
    FunctionLibrary& functions_;
    KernelIr& ir_;
    IrBuilder builder_;
    /// An offset from a pointer.
    IntegerType offset_type_;
    CursorMap<Register> arrays_;
    Frame* frame_ = nullptr;
    /// False when a jump makes the whole IR wrong.
    bool followed_ = true;
    std::string not_analysed_;
};

}  // namespace clpipe::reflection
