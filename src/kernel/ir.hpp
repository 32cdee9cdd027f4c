#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernel/kernel_info.hpp"

// The kernel IR: one kernel reduced to its integers, its pointers, its control flow and its barriers. That
// is all it takes to tell which memory a work-item touches, and when.
//
// Values live in numbered registers, which may be assigned many times. Each holds a `Datum`: an integer,
// a pointer as an object and a byte offset, or "unknown". Integer vectors and structs take a register for
// each lane or field. Floats, and whatever is loaded from memory, are unknown, and so is all that is
// computed from them; the IR says only which other values they come from. Memory has no contents: an
// `access` only records that a place in the source touches an address. A pointer that goes where it cannot
// be followed gets an `escape`.
//
// Control flow is a tree, not a graph. Calls are inlined, and `branch`, `loop` and `scope` hold nested
// blocks. The only jump is `leave`, to the end of a scope around it, which is how `break`, `continue` and
// `return` are written. So a kernel with `goto` has no IR.
//
//     int i = get_global_id(0);        scope 0
//     if (i >= n) return;                r4 = query global_id;  i = convert r4
//     a[i] = 1;                          r6 = less_equal n, i
//                                        branch r6: leave 0
//                                        r7 = advance a, i, by 4 bytes
//                                        access r7 (a write of 4 bytes)
//
// `IrBuilder` makes it, the passes at the end of this header work on it, and each analysis runs its
// own slice of it (slices.hpp).

namespace clpipe::reflection {

using Register = uint32_t;
/// Fills an operand that is not used. Nothing writes it, and its value is unknown.
constexpr Register no_register = 0;

/// Names a `scope`. An outer one has a lower number than those inside it.
using ScopeId = uint32_t;
constexpr ScopeId kernel_scope = 0;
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
    /// to = the image a, moved by b pixels along the axis `detail`
    pixel,
    /// to = some function of a and b, the same function in every work-item. `detail` is a `FloatRole`.
    unknown,
    /// The same, but it may use only one of the two, as the lanes of a vector or `select` do.
    either,
    /// to = anything at all. It varies between work-items only if a or b does.
    opaque,
    /// to = what a variable holds before it is set
    unset,
    /// to = the `ItemQuery` in `detail`, for dimension a
    query,
    /// The site `detail` touches the memory at a. It stores b, and `to` gets what it loads. In a read of
    /// an image, b is the sampler.
    access,
    /// Waits for other work-items, as the `Meeting` in `detail` says, with the fence flags a.
    meet,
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

constexpr bool is_division(Opcode op) {
    return op == Opcode::divide || op == Opcode::remainder;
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

/// What an `unknown` does to floating-point numbers. `inexact` is a division or a function such as `exp`.
enum class FloatRole { none, zero, literal, sum, product, inexact };

/// A call that involves other work-items. All but `hidden` must be reached by the whole work-group.
enum class Meeting {
    barrier,
    /// Such as `work_group_reduce_add`.
    collective,
    /// The start of an asynchronous copy, which orders nothing.
    copy,
    wait_for_copies,
    /// A sub-group function, or a function that was not inlined. It may order anything.
    hidden,
};

/// The values of `CLK_LOCAL_MEM_FENCE`, and of `CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE`.
constexpr int64_t local_fence = 1;
constexpr int64_t global_fences = 6;

struct Control;

struct Instruction {
    Opcode op = Opcode::unknown;
    IntegerType type;
    Register to = no_register;
    Register a = no_register;
    Register b = no_register;
    uint64_t detail = 0;
    std::unique_ptr<Control> control;
    /// Into `KernelIr::places`, for an instruction that a message may cite. Those of `meet` and `leave` rise
    /// in the order of the code.
    uint32_t place = 0;
};

using Block = std::vector<Instruction>;

inline FloatRole float_role_of(const Instruction& instruction) {
    return instruction.op == Opcode::unknown ? static_cast<FloatRole>(instruction.detail) : FloatRole::none;
}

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

    // The rest is filled in for each slice.

    /// It tells the controls of a slice apart.
    uint32_t number = 0;
    /// The registers from outside that it may write.
    std::vector<Register> writes;
    /// Those of them that it only adds to, or changes in some other way that starts from their old value.
    std::vector<Register> accumulators;
    /// The objects in which it may store a value that does not start from the old one.
    std::vector<uint32_t> overwrites;
    /// From the place of its first `meet` to just past that of its last.
    Range meetings;
    /// The outermost scope around it that it may leave.
    ScopeId leaves = no_scope;
    /// The comparison that ends a loop, if both its sides are linear in the pass and nothing else ends it.
    const Instruction* linear_test = nullptr;
    std::vector<Induction> inductions;
    /// The loop has branches or wrapping arithmetic, so a middle pass may reach further than the last.
    bool passes_differ = false;
};

/// A parameter, at the same index, or a variable of the source.
/// A part of a split launch would get another answer than the whole.
inline bool is_about_range(ItemQuery query) {
    using enum ItemQuery;
    return query == group_id || query == global_size || query == groups || query == offset;
}

struct MemoryObject {
    /// Who sees one copy of it. Images and `constant` memory count as `global`.
    enum class Space { global, local, private_memory };

    std::string name;
    uint64_t element_bytes = 1;
    /// Of a variable. A parameter's size comes with each launch.
    std::optional<uint64_t> bytes;
    Span span;
    Space space = Space::global;
    /// One of `ProgramInfo::global_data`.
    bool is_global_variable = false;
    /// A `local` or private variable that is not an array.
    bool is_single = false;
    /// It is `local`, or private with no initialiser.
    bool starts_unset = false;
    /// Set by `find_usage`.
    bool escapes = false;
};

/// A place in the source that touches memory.
struct AccessSite {
    /// An `exchange` reads too, but is often used as a plain write.
    enum class Kind { read, write, update, exchange };
    enum class Manner {
        plain,
        /// It touches only some of its bytes, as `v.even` does.
        sparse,
        through_volatile,
        atomic,
        compare_exchange,
        /// Every work-item seems to make it, but the group makes it once.
        group_copy,
    };

    Span span;
    Kind kind = Kind::read;
    /// 0 for a pixel, whose size comes with each launch.
    uint64_t bytes = 0;
    std::optional<ImageCall> image_call;
    Manner manner = Manner::plain;
    /// What the compiler may assume of the address or, for some lanes of a vector, of the vector's.
    uint64_t alignment = 1;
    uint64_t bytes_past_aligned = 0;
    /// The objects that it may touch; set by `find_usage`. `no_object` stands for any that escapes.
    std::vector<uint32_t> targets;

    bool reads() const { return kind != Kind::write; }
    bool writes() const { return kind != Kind::read; }
    /// What it stores need not start from the old value.
    bool overwrites() const {
        return writes() && (kind != Kind::update || manner == Manner::compare_exchange);
    }
    bool is_atomic() const { return manner == Manner::atomic || manner == Manner::compare_exchange; }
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
    /// Each with the name of its function or variable. A division has the text of its divisor, and a
    /// branch or a loop the span of its condition.
    std::vector<Name> places{Name{}};
    /// A fence or a volatile access, if it has any.
    Span fence;
    /// A function that it calls asks for the group's id or about the range, or it asks for its linear id.
    bool asks_indirectly = false;
    /// Filled in for each slice.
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

/// What `query` gives in dimension `d` to `item`, which counts from the range's offset. Nothing if that
/// depends on a local size that the driver chooses.
std::optional<uint64_t> answer_query(ItemQuery query, const NDRange& range, const Size3& item, size_t d);

/// The bytes from one pixel to the next along `axis`.
uint64_t pitch_of(const ImageInfo& image, size_t axis);

/// The bits are those of the `CLK_` constants in clang's header.
SamplerInfo sampler_from_bits(int64_t bits);

// The passes over a kernel's IR, in the order in which they run.

/// Folds constants, and removes the code that then never runs.
void simplify(KernelIr& ir);

/// Fills in the targets of each site, and which objects escape. In `kernel` it fills in what needs no launch,
/// such as the usage of the parameters, and narrows `may_read_variables` and `may_write_variables`. What
/// escapes keeps the usage that it has on entry, so that must be the most that is possible.
void find_usage(KernelIr& ir, KernelInfo& kernel);

/// Gives all but the offsets. With `has_relaxed_math`, the compiler may rearrange floating-point operations.
Leeway find_leeway(const KernelIr& ir, const KernelInfo& kernel, bool has_relaxed_math);

/// The part of that which keeps each floating-point operation rounding as it did.
void protect_rounding(const KernelIr& ir, Leeway& leeway);

/// A load that a compiler might merge with one from other memory; nowhere if there is none.
Span find_merged_loads(const KernelIr& ir);

}  // namespace clpipe::reflection
