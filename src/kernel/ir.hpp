#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernel/kernel_info.hpp"

// The kernel IR: one kernel reduced to its integers, its pointers and its control flow. That is all it
// takes to tell which memory a work-item touches.
//
// Values live in numbered registers, which may be assigned many times. Each holds a `Datum`: an integer,
// a pointer as an object and a byte offset, or "unknown". Integer vectors and structs take a register for
// each lane or field. Floats, and whatever is loaded from memory, are unknown, and so is all that is
// computed from them. Memory has no contents: an `access` only records that a place in the source
// touches an address. A pointer that goes where it cannot be followed gets an `escape`.
//
// Control flow is a tree, not a graph. Calls are inlined, and `branch`, `loop` and `scope` hold nested
// blocks. The only jump is `leave`, to the end of a scope around it, which is how `break`, `continue` and
// `return` are written. So a kernel with `goto` has no IR. Barriers and fences leave no trace.
//
//     int i = get_global_id(0);        scope 0
//     if (i >= n) return;                r4 = query global_id;  i = convert r4
//     a[i] = 1;                          r6 = less_equal n, i
//                                        branch r6: leave 0
//                                        r7 = advance a, i, by 4 bytes
//                                        access r7 (a write of 4 bytes)
//
// `IrBuilder` makes it, the passes at the end of this header work on it, and the bounds check runs it.

namespace clpipe::reflection {

using Register = uint32_t;
/// Fills an operand that is not used. Nothing writes it, and its value is unknown.
constexpr Register no_register = 0;

/// Names a `scope`. An outer one has a lower number than those inside it.
using ScopeId = uint32_t;
constexpr ScopeId no_scope = std::numeric_limits<ScopeId>::max();

struct IntegerType {
    uint8_t bits = 32;
    bool is_signed = true;
};

constexpr uint32_t no_object = std::numeric_limits<uint32_t>::max();

/// An integer, or a pointer as an object and a byte offset.
struct Datum {
    /// Extended to 64 bits as its type's sign asks.
    int64_t number = 0;
    uint32_t object = no_object;
    bool known = false;
    /// Its object is a parameter that was given no memory.
    bool from_null = false;

    static Datum of(int64_t number) { return {number, no_object, true}; }
    bool is_true() const { return number != 0 || (object != no_object && !from_null); }
};

enum class Opcode : uint8_t {
    // to = a OP b, in `type`
    copy,
    convert,
    /// a if it fits in `type`, and else unknown, as for an operand of `mul24`
    if_fits,
    /// a if it is at most b, and else unknown, as for the limits of `clamp`
    if_at_most,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    shift_left,
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    minimum,
    maximum,
    less,
    less_equal,
    equal,
    not_equal,
    /// to = the pointer a, moved by b elements of `detail` bytes
    advance,
    /// to = something that depends on a and b
    unknown,
    /// to = the `ItemQuery` in `detail`, for dimension a
    query,
    /// The site `detail` touches the memory at a. For an image, b is the sampler.
    access,
    /// The pointer a goes where it cannot be followed.
    escape,
    /// Goes to the end of the scope `detail`.
    leave,
    /// Runs `first` if a is true, or else `second`.
    branch,
    /// Runs `first`, ends if a is false, runs `second`, and starts again.
    loop,
    /// Runs `first`. Its id is `detail`.
    scope,
};

constexpr bool is_arithmetic(Opcode op) {
    return op <= Opcode::advance;
}

constexpr bool is_comparison(Opcode op) {
    return op >= Opcode::less && op <= Opcode::not_equal;
}

enum class ItemQuery {
    global_id,
    local_id,
    group_id,
    global_size,
    local_size,
    enqueued_size,
    groups,
    offset,
    dimensions
};

struct Control;

struct Instruction {
    Opcode op = Opcode::unknown;
    IntegerType type;
    Register to = no_register;
    Register a = no_register;
    Register b = no_register;
    uint64_t detail = 0;
    std::unique_ptr<Control> control;
};

using Block = std::vector<Instruction>;

/// A variable of the source that lives in one register.
struct NamedRegister {
    std::string name;
    Register at = no_register;
    IntegerType type;
};

/// A register that each pass of a loop changes by the same amount.
struct Induction {
    Register at = no_register;
    IntegerType type;
};

/// The parts of a branch, a loop or a scope.
struct Control {
    Block first;
    Block second;
    /// Registers and scopes from these on were made inside it.
    Register own_registers = 0;
    ScopeId own_scopes = 0;
    /// The variable that messages describe a loop's pass by.
    NamedRegister counter;

    // The rest is filled in by `prepare_for_bounds`.

    /// The registers from outside that it may write.
    std::vector<Register> writes;
    /// The outermost scope around it that it may leave.
    ScopeId leaves = no_scope;
    /// The comparison that ends a loop, if both its sides are linear in the pass and nothing else ends it.
    const Instruction* linear_test = nullptr;
    std::vector<Induction> inductions;
    /// The loop has branches or wrapping arithmetic, so a middle pass may reach further than the last.
    bool passes_differ = false;
};

/// A parameter, at the same index, or a variable of the source.
struct MemoryObject {
    std::string name;
    uint64_t element_bytes = 1;
    /// Of a variable. A parameter's size comes with each launch.
    std::optional<uint64_t> bytes;
    /// One of `ProgramInfo::global_data`.
    bool is_global_variable = false;
};

/// A place in the source that touches memory.
struct AccessSite {
    /// An `exchange` reads too, but is often used as a plain write.
    enum class Kind { read, write, update, exchange };

    Span span;
    Kind kind = Kind::read;
    uint64_t bytes = 0;
    std::optional<ImageCall> image_call;

    bool writes() const { return kind != Kind::read; }
};

/// A register that holds an argument, or a part of one.
struct KernelInput {
    Register at = no_register;
    size_t parameter = 0;
    /// Absent for a pointer, an image or a sampler.
    std::optional<IntegerType> type;
    uint64_t offset = 0;
};

struct KernelIr {
    Block code;
    /// Constants have their values here, and all others are unknown.
    std::vector<Datum> registers{Datum{}};
    std::vector<KernelInput> inputs;
    std::vector<MemoryObject> objects;
    std::vector<AccessSite> sites;
    bool depends_on_groups = false;
};

/// Visits each instruction of `code`, a control before its parts.
template <typename Instructions, typename Visit>
void for_each_instruction(Instructions& code, const Visit& visit) {
    for (auto& instruction : code) {
        visit(instruction);
        if (!instruction.control) continue;
        for_each_instruction<Instructions>(instruction.control->first, visit);
        for_each_instruction<Instructions>(instruction.control->second, visit);
    }
}

/// Visits each instruction of both parts of `control`, at any depth.
template <typename Visit>
void for_each_inside(const Control& control, const Visit& visit) {
    for_each_instruction(control.first, visit);
    for_each_instruction(control.second, visit);
}

/// Calls `step` on each instruction that has a result, again and again until none reports a change.
template <typename Step>
void spread(const KernelIr& ir, const Step& step) {
    for (bool changed = true; changed;) {
        changed = false;
        for_each_instruction(ir.code, [&](const Instruction& each) {
            if (each.to != no_register) changed |= step(each);
        });
    }
}

/// The low bits of `bits` as a value of `type`.
constexpr int64_t wrapped(uint64_t bits, IntegerType type) {
    const unsigned spare = 64 - type.bits;
    return type.is_signed ? static_cast<int64_t>(bits << spare) >> spare
                          : static_cast<int64_t>(bits << spare >> spare);
}

/// The number that a datum of `type` stands for.
constexpr Int exact(int64_t number, IntegerType type) {
    return type.is_signed ? Int{number} : Int{static_cast<uint64_t>(number)};
}

constexpr bool fits(Int number, IntegerType type) {
    return exact(wrapped(static_cast<uint64_t>(number), type), type) == number;
}

/// The result of an arithmetic instruction by the rules of OpenCL C. Where those leave it
/// undefined, as for a signed overflow, it is unknown.
Datum compute(const Instruction& instruction, const Datum& a, const Datum& b);

// The passes over a kernel's IR, in the order in which they run. An analysis that needs every access,
// also those that depend on data, belongs before `prepare_for_bounds`.

/// Folds constants, and removes the code that then never runs.
void simplify(KernelIr& ir);

/// Fills in the usage and the image calls of the parameters, and narrows `may_read_variables` and
/// `may_write_variables`. What escapes keeps the usage that it has on entry, so that must be the
/// most that is possible.
void find_usage(const KernelIr& ir, KernelInfo& kernel);

/// Slices the IR down to what decides whether an access happens and where, with the inputs that this
/// needs, and fills in each `Control`.
void prepare_for_bounds(KernelIr& ir);

}  // namespace clpipe::reflection
