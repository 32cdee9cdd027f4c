#include "data/formula/block_program.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "expr/operators.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

// First come the loops over blocks of numbers. The inputs are as long as `out`, and none overlaps it.
// False means that `evaluate` would fail or give something else for at least one of the numbers.

template <typename In, typename Out, typename Operation>
void map_block(const In* left, const In* right, std::span<Out> out, const Operation& operation) {
    for (size_t i = 0; i < out.size(); ++i) out[i] = operation(left[i], right[i]);
}

/// `operation(left, right, result)` gives a negative number for trouble, which is cheap to gather.
template <typename Operation>
bool map_checked(const int64_t* left, const int64_t* right, std::span<int64_t> out,
                 const Operation& operation) {
    int64_t trouble = 0;
    for (size_t i = 0; i < out.size(); ++i) trouble |= operation(left[i], right[i], out[i]);
    return trouble >= 0;
}

/// The fewest bits that hold each of `numbers`; 64 if one is negative.
int width_of(const int64_t* numbers, size_t count) {
    uint64_t all = 0;
    for (size_t i = 0; i < count; ++i) all |= static_cast<uint64_t>(numbers[i]);
    return static_cast<int>(std::bit_width(all));
}

int64_t wrapping_add(int64_t a, int64_t b, int64_t& sum) {
    sum = static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
    return (a ^ sum) & (b ^ sum);
}

int64_t wrapping_subtract(int64_t a, int64_t b, int64_t& difference) {
    difference = static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
    return (a ^ b) & (a ^ difference);
}

int64_t checked_shift(int64_t a, int64_t count, int64_t& shifted) {
    shifted = a << (count & 63);
    return (count & ~63) != 0 || shifted >> (count & 63) != a ? -1 : 0;
}

bool multiply_block(const int64_t* left, const int64_t* right, std::span<int64_t> out) {
    if (width_of(left, out.size()) + width_of(right, out.size()) < 64) {
        map_block(left, right, out, std::multiplies());
        return true;
    }
    return map_checked(left, right, out, [](int64_t a, int64_t b, int64_t& product) -> int64_t {
        return __builtin_mul_overflow(a, b, &product) ? -1 : 0;
    });
}

bool divide_block(bool remainder, const int64_t* left, const int64_t* right, std::span<int64_t> out) {
    constexpr int exact_width = 52;
    // Dividing doubles is several times faster, and up to this width it cuts to the same quotient.
    if (std::max(width_of(left, out.size()), width_of(right, out.size())) <= exact_width) {
        return map_checked(left, right, out, [=](int64_t a, int64_t b, int64_t& result) {
            const auto quotient =
                static_cast<int64_t>(static_cast<double>(a) / static_cast<double>(b == 0 ? 1 : b));
            result = remainder ? a - quotient * b : quotient;
            return b - 1;
        });
    }
    return map_checked(left, right, out, [=](int64_t a, int64_t b, int64_t& result) -> int64_t {
        if (b == 0 || a == INT64_MIN) return -1;
        const bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
        result = remainder ? a % b + (rounds_down ? b : 0) : a / b - (rounds_down ? 1 : 0);
        return 0;
    });
}

int64_t checked_power(int64_t base, int64_t exponent, int64_t& power) {
    const std::optional<Int> exact = integer_operation(Operator::power, base, exponent);
    power = static_cast<int64_t>(exact.value_or(0));
    return exact == Int{power} ? 0 : -1;
}

template <typename Number>
CLPIPE_VECTORISED void compare_columns(Operator op, const Number* left, const Number* right,
                                       std::span<int64_t> out) {
    if (op == Operator::greater || op == Operator::greater_equal) std::swap(left, right);
    switch (op) {
        case Operator::equal: return map_block(left, right, out, std::equal_to());
        case Operator::not_equal: return map_block(left, right, out, std::not_equal_to());
        case Operator::less:
        case Operator::greater: return map_block(left, right, out, std::less());
        default: return map_block(left, right, out, std::less_equal());
    }
}

template <typename Number>
CLPIPE_VECTORISED void choose_columns(const int64_t* test, const Number* yes, const Number* no,
                                      std::span<Number> out) {
    for (size_t i = 0; i < out.size(); ++i) {
        // Loading both lets the loop vectorise.
        const Number a = yes[i];
        const Number b = no[i];
        out[i] = test[i] != 0 ? a : b;
    }
}

/// Arithmetic other than `/`, and the bitwise operators.
CLPIPE_VECTORISED bool apply_to_integers(Operator op, const int64_t* left, const int64_t* right,
                                         std::span<int64_t> out) {
    switch (op) {
        case Operator::add: return map_checked(left, right, out, wrapping_add);
        case Operator::subtract: return map_checked(left, right, out, wrapping_subtract);
        case Operator::multiply: return multiply_block(left, right, out);
        case Operator::floor_divide:
        case Operator::modulo: return divide_block(op == Operator::modulo, left, right, out);
        case Operator::shift_left: return map_checked(left, right, out, checked_shift);
        case Operator::shift_right:
            return map_checked(left, right, out, [](int64_t a, int64_t count, int64_t& shifted) {
                shifted = a >> std::clamp<int64_t>(count, 0, 63);
                return count;
            });
        case Operator::bit_and: map_block(left, right, out, std::bit_and()); return true;
        case Operator::bit_or: map_block(left, right, out, std::bit_or()); return true;
        case Operator::bit_xor: map_block(left, right, out, std::bit_xor()); return true;
        default: return map_checked(left, right, out, checked_power);
    }
}

CLPIPE_VECTORISED void apply_to_reals(Operator op, const double* left, const double* right,
                                      std::span<double> out) {
    switch (op) {
        case Operator::add: return map_block(left, right, out, std::plus());
        case Operator::subtract: return map_block(left, right, out, std::minus());
        case Operator::multiply: return map_block(left, right, out, std::multiplies());
        case Operator::divide: return map_block(left, right, out, std::divides());
        default:
            return map_block(left, right, out, [op](double a, double b) { return real_operation(op, a, b); });
    }
}

/// Whether integer arithmetic could have given the same numbers: small enough, and no negative zero.
CLPIPE_VECTORISED bool are_exact(std::span<const double> numbers) {
    constexpr auto negative_zero = std::bit_cast<uint64_t>(-0.0);
    uint64_t inexact = 0;
    for (const double number : numbers) {
        inexact |= std::abs(number) < 0x1p53 ? 0 : 1;
        inexact |= std::bit_cast<uint64_t>(number) == negative_zero ? 1 : 0;
    }
    return inexact == 0;
}

CLPIPE_VECTORISED bool are_below(std::span<const int64_t> indices, uint64_t extent) {
    uint64_t outside = 0;
    for (const int64_t index : indices) outside |= static_cast<uint64_t>(index) < extent ? 0 : 1;
    return outside == 0;
}

CLPIPE_VECTORISED bool are_consecutive(std::span<const int64_t> indices) {
    uint64_t differences = 0;
    for (size_t i = 0; i < indices.size(); ++i)
        differences |= static_cast<uint64_t>(indices[i]) ^ (indices[0] + i);
    return differences == 0;
}

/// The index on one axis of the elements from `first` on. `stride` elements lie under each index.
CLPIPE_VECTORISED void count_indices(uint64_t first, uint64_t stride, uint64_t extent,
                                     std::span<int64_t> out) {
    uint64_t index = first / stride % extent;
    uint64_t run = stride == 1 ? extent - index : stride - first % stride;
    for (size_t done = 0; done < out.size(); run = stride == 1 ? extent : stride) {
        const size_t count = std::min(run, out.size() - done);
        const uint64_t step = stride == 1 ? 1 : 0;
        for (size_t i = 0; i < count; ++i) out[done + i] = static_cast<int64_t>(index + i * step);
        done += count;
        index = stride == 1 || index + 1 == extent ? 0 : index + 1;
    }
}

constexpr size_t max_registers = 2048;

bool is_integer(Register at) {
    return at.kind == Register::Kind::integer;
}

bool is_real(Register at) {
    return at.kind == Register::Kind::real;
}

/// A double holds such integers exactly, and also the difference of any two of them.
bool is_below_2_to_52(double number) {
    return std::abs(number) < 0x1p52;
}

Register::Kind register_kind_of(Scalar scalar) {
    return is_floating(scalar) ? Register::Kind::real : Register::Kind::integer;
}

bool load_register(Machine& machine, Column<const std::byte> from, Register to) {
    if (is_integer(to)) return load_column(from, machine.integers(to));
    load_column(from, machine.reals(to));
    return true;
}

bool store_register(Machine& machine, Register from, Column<std::byte> to) {
    return is_integer(from) ? store_column(machine.integers(from), to)
                            : store_column(machine.reals(from), to);
}

using BlockBytes = std::array<std::byte, block_length * sizeof(double)>;

}  // namespace

Register Emitter::fresh(Register::Kind kind) {
    if (program.registers == max_registers) throw Uncompilable();
    return {kind, static_cast<uint32_t>(program.registers++)};
}

Register Emitter::constant(const Value& value) {
    const std::optional<Int> whole = exact_integer(value);
    if (!value.is_number() || whole > Int{INT64_MAX}) throw Uncompilable();
    Register out = fresh(whole ? Register::Kind::integer : Register::Kind::real);
    out.is_constant = true;
    program.constants.emplace_back([out, whole, real = to_real(value, {})](Machine& m) {
        if (whole) std::fill_n(m.integers(out).data(), m.block.size(), static_cast<int64_t>(*whole));
        if (!whole) std::fill_n(m.reals(out).data(), m.block.size(), real);
        return true;
    });
    return out;
}

Register Emitter::index(const Shape& extents, size_t axis) {
    const uint64_t extent = extents[axis];
    const uint64_t stride =
        element_count(Shape(extents.begin() + static_cast<ptrdiff_t>(axis) + 1, extents.end()));
    Register out = fresh(Register::Kind::integer);
    out.is_flat_index = extents.size() == 1;
    emit([=](Machine& m) {
        count_indices(m.block.begin, stride, extent, m.integers(out));
        return true;
    });
    return out;
}

Register Emitter::guarded(Register operand, int64_t harmless) {
    if (!active) return operand;
    const Register other =
        is_real(operand) ? constant(Value::real(static_cast<double>(harmless))) : integer(harmless);
    return choose(*active, operand, other);
}

Register Emitter::as_integer(Register operand) {
    if (is_integer(operand)) return operand;
    const Register from = guarded(operand, 0);
    const Register out = fresh(Register::Kind::integer);
    emit([=](Machine& m) {
        return store_column(m.reals(from),
                            {Scalar::i64, std::as_writable_bytes(m.integers(out)).data(), sizeof(int64_t)});
    });
    return out;
}

Register Emitter::as_real(Register operand) {
    if (!is_integer(operand)) return operand;
    const Register out = fresh(Register::Kind::mixed);
    (operand.is_constant ? program.constants : program.instructions).emplace_back([=](Machine& m) {
        return load_register(m, {Scalar::i64, std::as_bytes(m.integers(operand)).data(), sizeof(int64_t)},
                             out);
    });
    return out;
}

Register Emitter::as_exact_real(Register operand) {
    const Register out = as_real(operand);
    if (is_integer(operand)) emit([=](Machine& m) { return are_exact(m.reals(out)); });
    return out;
}

Register Emitter::choose(Register test, Register yes, Register no) {
    const Register out = fresh(yes.kind == no.kind ? yes.kind : Register::Kind::mixed);
    const Register a = is_integer(out) ? yes : as_exact_real(yes);
    const Register b = is_integer(out) ? no : as_exact_real(no);
    emit([=](Machine& m) {
        const int64_t* const tests = m.integers(test).data();
        if (is_integer(out)) {
            choose_columns(tests, m.integers(a).data(), m.integers(b).data(), m.integers(out));
        } else {
            choose_columns(tests, m.reals(a).data(), m.reals(b).data(), m.reals(out));
        }
        return true;
    });
    return out;
}

Register Emitter::compare(Operator op, Register left, Register right) {
    const bool exact = is_integer(left) && is_integer(right);
    const Register a = exact ? left : as_exact_real(left);
    const Register b = exact ? right : as_exact_real(right);
    const Register out = fresh(Register::Kind::integer);
    emit([=](Machine& m) {
        if (exact) compare_columns(op, m.integers(a).data(), m.integers(b).data(), m.integers(out));
        if (!exact) compare_columns(op, m.reals(a).data(), m.reals(b).data(), m.integers(out));
        return true;
    });
    return out;
}

Register Emitter::on_integers(Operator op, Register left, Register right) {
    const Register out = fresh(Register::Kind::integer);
    emit([=](Machine& m) {
        return apply_to_integers(op, m.integers(left).data(), m.integers(right).data(), m.integers(out));
    });
    return out;
}

Register Emitter::on_reals(Operator op, Register left, Register right) {
    // Where both might be integers, doubles give the same only while all stays exact.
    const bool may_be_whole = !is_real(left) && !is_real(right);
    const Register a = may_be_whole ? as_exact_real(left) : as_real(left);
    const Register b = may_be_whole ? as_exact_real(right) : as_real(right);
    const Register out =
        fresh(may_be_whole && op != Operator::divide ? Register::Kind::mixed : Register::Kind::real);
    emit([=](Machine& m) {
        apply_to_reals(op, m.reals(a).data(), m.reals(b).data(), m.reals(out));
        return !may_be_whole || are_exact(m.reals(out));
    });
    return out;
}

Register Emitter::binary(Operator op, Register left, Register right) {
    if (is_comparison(op)) return compare(op, left, right);
    const bool is_total = op == Operator::add || op == Operator::subtract || op == Operator::multiply;
    if (!is_total && !is_real(right)) right = guarded(right, 1);
    if (is_bitwise(op)) {
        const Register whole = as_integer(left);
        return on_integers(op, whole, as_integer(right));
    }
    const bool exact = is_integer(left) && is_integer(right) && op != Operator::divide;
    return exact ? on_integers(op, left, right) : on_reals(op, left, right);
}

Register Emitter::unary(Operator op, Register operand) {
    if (op == Operator::logical_not) return compare(Operator::equal, operand, integer(0));
    return binary(op == Operator::bit_not ? Operator::bit_xor : Operator::multiply, operand, integer(-1));
}

Register Emitter::map_real(double (*function)(double), Register operand) {
    const Register from = as_real(operand);
    const Register out = fresh(Register::Kind::real);
    emit([=](Machine& m) {
        const std::span<double> numbers = m.reals(from);
        std::transform(numbers.begin(), numbers.end(), m.reals(out).begin(), function);
        return true;
    });
    return out;
}

Register Emitter::extreme(Operator keeps_first, Register first, Register second) {
    Register keeps = compare(keeps_first, first, second);
    // NaN wins.
    if (!is_integer(first))
        keeps = on_integers(Operator::bit_or, keeps, compare(Operator::not_equal, first, first));
    return choose(keeps, first, second);
}

Register Emitter::call(const Function& function, std::span<const Register> arguments) {
    const std::string_view name = function.name;
    const Register x = arguments[0];
    if (name == "min") return extreme(Operator::less_equal, x, arguments[1]);
    if (name == "max") return extreme(Operator::greater_equal, x, arguments[1]);
    if (name == "clamp")
        return extreme(Operator::less_equal, extreme(Operator::greater_equal, x, arguments[1]), arguments[2]);
    if (name == "pow") return binary(Operator::power, x, arguments[1]);
    if (name == "abs" && is_integer(x))
        return extreme(Operator::greater_equal, x, unary(Operator::negate, x));
    if (name == "sign" && is_integer(x))
        return extreme(Operator::less_equal, extreme(Operator::greater_equal, x, integer(-1)), integer(1));
    if (name == "abs" || name == "sign") return {x.kind, map_real(function.unary, x).number};
    if (name == "floor" || name == "ceil" || name == "round" || name == "trunc" || name == "rint") {
        return is_integer(x) ? x : as_integer(map_real(function.unary, x));
    }
    if (function.apply != nullptr) throw Uncompilable();
    // Integers that a double would round have exact results, which only `evaluate` knows.
    const bool may_be_whole = function.exact != nullptr && std::ranges::none_of(arguments, is_real);
    for (size_t i = 0; may_be_whole && i < arguments.size(); ++i) {
        const Register operand = as_real(arguments[i]);
        emit([=](Machine& m) { return std::ranges::all_of(m.reals(operand), is_below_2_to_52); });
    }
    if (function.unary != nullptr) return map_real(function.unary, x);
    const Register a = as_real(x);
    const Register b = as_real(arguments[1]);
    const Register out = fresh(Register::Kind::real);
    emit([=, binary = function.binary](Machine& m) {
        const std::span<double> numbers = m.reals(a);
        std::transform(numbers.begin(), numbers.end(), m.reals(b).begin(), m.reals(out).begin(), binary);
        return true;
    });
    return out;
}

Register Emitter::cast(Scalar scalar, Register operand) {
    const bool cuts = !is_floating(scalar) && !is_integer(operand);
    const Register from = guarded(cuts ? map_real(::trunc, operand) : operand, 0);
    const Register out = fresh(register_kind_of(scalar));
    emit([=](Machine& m) {
        BlockBytes bytes;
        return store_register(m, from, {scalar, bytes.data(), size_of(scalar)}) &&
               load_register(m, {scalar, bytes.data(), size_of(scalar)}, out);
    });
    return out;
}

Register Emitter::checked_index(Register position, uint64_t extent) {
    const Register out = guarded(as_integer(position), 0);
    emit([=](Machine& m) {
        return out.is_flat_index ? m.block.end <= extent : are_below(m.integers(out), extent);
    });
    return out;
}

Register Emitter::gather(const HostArray& array, const Member& leaf, Register elements) {
    const Scalar scalar = leaf.type->scalar;
    const Register out = fresh(register_kind_of(scalar));
    emit([=, offset = leaf.offset, size = size_of(scalar), stride = array.layout.type->size](Machine& m) {
        const std::span<int64_t> indices = m.integers(elements);
        const std::byte* const first = array.data() + offset;
        if (elements.is_flat_index || are_consecutive(indices))
            return load_register(m, {scalar, first + indices[0] * stride, stride}, out);
        BlockBytes bytes;
        copy_indexed(first, stride, indices, bytes.data(), size);
        return load_register(m, {scalar, bytes.data(), size}, out);
    });
    return out;
}

void Emitter::store(Register value, const Member& leaf, uint64_t element_size) {
    emit([=, scalar = leaf.type->scalar, offset = leaf.offset](Machine& m) {
        return store_register(m, value, {scalar, m.out + offset, element_size});
    });
}

}  // namespace clpipe
