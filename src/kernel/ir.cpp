#include "kernel/ir.hpp"

#include <algorithm>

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

std::optional<uint64_t> answer_query(ItemQuery query, const NDRange& range, const Size3& item, size_t d) {
    if (query == ItemQuery::global_id) return range.offset[d] + item[d];
    if (query == ItemQuery::global_size) return range.global[d];
    if (query == ItemQuery::offset) return range.offset[d];
    if (query == ItemQuery::dimensions) return range.dimensions;
    // The driver has no choice in a dimension of size 1.
    const uint64_t size = range.local ? (*range.local)[d] : range.global[d] == 1 ? 1 : 0;
    if (size == 0) return std::nullopt;
    if (query == ItemQuery::local_id) return item[d] % size;
    if (query == ItemQuery::group_id) return item[d] / size;
    if (query == ItemQuery::groups) return divide_up(range.global[d], size);
    if (query == ItemQuery::enqueued_size) return size;
    return std::min(size, range.global[d] - item[d] / size * size);
}

uint64_t pitch_of(const ImageInfo& image, size_t axis) {
    return axis == 0 ? image.format.pixel_bytes() : pitch_of(image, axis - 1) * image.size[axis - 1];
}

SamplerInfo sampler_from_bits(int64_t bits) {
    return {(bits & 1) != 0, static_cast<Addressing>(std::min<int64_t>((bits >> 1) & 7, 4)),
            (bits & 0x20) != 0 ? Filter::linear : Filter::nearest};
}

}  // namespace clpipe::reflection
