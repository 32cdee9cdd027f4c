#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

Datum result_in(IntegerType type, Int number) {
    if (type.is_signed && !fits(number, type)) return {};
    return Datum::of(wrapped(static_cast<uint64_t>(number), type));
}

Datum advanced(const Instruction& instruction, Datum pointer, int64_t elements) {
    const Int offset = pointer.number + Int{elements} * instruction.detail;
    if (pointer.object == no_object || !fits(offset, {64, true})) return {};
    // Addresses wrap at the device's width, which is how an unsigned `i - 1` comes to mean -1.
    pointer.number = wrapped(static_cast<uint64_t>(offset), instruction.type);
    return pointer;
}

Datum compare_unrelated_pointers(Opcode op, const Datum& a, const Datum& b) {
    // Two parameters may be the same buffer, so only a null pointer is sure to differ.
    if (a.is_true() && b.is_true()) return {};
    if (op != Opcode::equal && op != Opcode::not_equal) return {};
    return Datum::of((a.is_true() == b.is_true()) == (op == Opcode::equal) ? 1 : 0);
}

Datum compute_integers(Opcode op, IntegerType type, int64_t a, int64_t b) {
    const Int x = exact(a, type);
    const Int y = exact(b, type);
    const unsigned shift = b & (type.bits - 1);
    switch (op) {
        case Opcode::if_at_most: return x <= y ? Datum::of(a) : Datum{};
        case Opcode::add: return result_in(type, x + y);
        case Opcode::subtract: return result_in(type, x - y);
        case Opcode::multiply: return result_in(type, Int{a} * b);
        case Opcode::divide: return y == 0 ? Datum{} : result_in(type, x / y);
        case Opcode::remainder: return y == 0 ? Datum{} : result_in(type, x % y);
        case Opcode::shift_left: return Datum::of(wrapped(static_cast<uint64_t>(a) << shift, type));
        case Opcode::shift_right: return result_in(type, x >> shift);
        case Opcode::bit_and: return Datum::of(a & b);
        case Opcode::bit_or: return Datum::of(a | b);
        case Opcode::bit_xor: return Datum::of(a ^ b);
        case Opcode::minimum: return Datum::of(x < y ? a : b);
        case Opcode::maximum: return Datum::of(x < y ? b : a);
        case Opcode::less: return Datum::of(x < y ? 1 : 0);
        case Opcode::less_equal: return Datum::of(x <= y ? 1 : 0);
        case Opcode::equal: return Datum::of(x == y ? 1 : 0);
        case Opcode::not_equal: return Datum::of(x != y ? 1 : 0);
        default: return {};
    }
}

}  // namespace

Datum compute(const Instruction& instruction, const Datum& a, const Datum& b) {
    const Opcode op = instruction.op;
    if (op == Opcode::copy || !a.known) return a;
    if (op == Opcode::convert) return Datum::of(wrapped(a.number, instruction.type));
    if (op == Opcode::if_fits) return fits(a.number, instruction.type) ? a : Datum{};
    if (!b.known) return {};
    if (op == Opcode::advance) return advanced(instruction, a, b.number);
    if (a.object != b.object) return compare_unrelated_pointers(op, a, b);
    return compute_integers(op, instruction.type, a.number, b.number);
}

}  // namespace clpipe::reflection
