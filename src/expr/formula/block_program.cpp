#include "expr/formula/block_program.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "expr/lists.hpp"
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

CLPIPE_VECTORISED bool are_consecutive(std::span<const int64_t> indices) {
    if (static_cast<size_t>(indices.back() - indices.front()) != indices.size() - 1) return false;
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

/// A double holds such integers exactly, and also the difference of any two of them.
bool is_below_2_to_52(double number) {
    return std::abs(number) < 0x1p52;
}

Register::Kind register_kind_of(Scalar scalar) {
    return is_floating(scalar) ? Register::Kind::real : Register::Kind::integer;
}

bool load_register(Machine& machine, Column<const std::byte> from, Register to) {
    if (to.is_integer()) return load_column(from, machine.integers(to));
    load_column(from, machine.reals(to));
    return true;
}

bool store_register(Machine& machine, Register from, Column<std::byte> to) {
    return from.is_integer() ? store_column(machine.integers(from), to)
                             : store_column(machine.reals(from), to);
}

template <typename Number>
CLPIPE_VECTORISED void spread_first(std::span<Number> numbers) {
    std::ranges::fill(numbers, Number{numbers[0]});
}

template <typename Number>
bool gather_column(Column<const std::byte> from, std::span<const int64_t> indices, bool are_in_order,
                   std::span<Number> out) {
    const auto load = [](const auto&... arguments) {
        if constexpr (std::is_integral_v<Number>) {
            return load_column(arguments...);
        } else {
            load_column(arguments...);
            return true;
        }
    };
    const Column<const std::byte> rest{from.scalar, from.first + indices[0] * from.stride, from.stride};
    if (are_in_order || are_consecutive(indices)) return load(rest, out);
    return load(from, indices.data(), out);
}

using BlockBytes = std::array<std::byte, block_length * sizeof(double)>;

}  // namespace

Machine& Machine::inner() {
    if (!inner_) inner_ = std::make_unique<Machine>(integers_.size());
    inner_->is_inner = true;
    return *inner_;
}

bool run_all(const std::vector<Instruction>& instructions, Machine& machine) {
    return std::ranges::all_of(instructions, [&](const Instruction& each) { return each(machine); });
}

bool BlockProgram::run(Machine& machine, Range block) const {
    machine.block = block;
    if (machine.prepared < block.size()) {
        run_all(constants, machine);
        machine.prepared = block.size();
    }
    return run_all(instructions, machine);
}

uint64_t task_length(const std::optional<BlockProgram>& program) {
    constexpr uint64_t task_terms = 1 << 18;
    return program ? divide_up(task_terms, program->terms) : block_length;
}

Register Emitter::fresh(Register::Kind kind, uint32_t level) {
    if (program.registers == max_registers) throw Uncompilable();
    return {.kind = kind,
            .number = static_cast<uint32_t>(program.registers++),
            .level = level,
            .is_uniform = level == Register::constant_level};
}

uint32_t Emitter::level_of(const std::vector<Register>& inputs) {
    uint32_t level = Register::block_level;
    for (const Register input : inputs) level = std::max(level, input.level);
    return level;
}

bool Emitter::are_uniform(const std::vector<Register>& inputs) {
    return level_of(inputs) > Register::block_level && std::ranges::all_of(inputs, &Register::is_uniform);
}

std::vector<Instruction>& Emitter::instructions_at(uint32_t level) {
    return level == Register::block_level ? program.instructions
                                          : loops_[level - Register::block_level - 1].body;
}

void Emitter::spread(Register operand) {
    if (!operand.is_uniform || operand.level == Register::constant_level ||
        !spread_.insert(operand.number).second)
        return;
    instructions_at(operand.level).emplace_back([=](Machine& m) {
        if (!m.is_inner)
            operand.is_integer() ? spread_first(m.integers(operand)) : spread_first(m.reals(operand));
        return true;
    });
}

void Emitter::emit(const std::vector<Register>& inputs, Instruction instruction) {
    if (!are_uniform(inputs)) return emit_for_block(inputs, std::move(instruction));
    const uint32_t level = level_of(inputs);
    loops_[level - Register::block_level - 1].capture(inputs);
    instructions_at(level).emplace_back([once = std::move(instruction)](Machine& m) {
        const Range block = m.block;
        if (!m.is_inner) m.block.end = block.begin + 1;
        const bool done = once(m);
        m.block = block;
        return done;
    });
}

void Emitter::emit_for_block(const std::vector<Register>& inputs, Instruction instruction) {
    for (const Register input : inputs) spread(input);
    const uint32_t level = level_of(inputs);
    if (level > Register::block_level) loops_[level - Register::block_level - 1].capture(inputs);
    instructions_at(level).push_back(std::move(instruction));
}

Register Emitter::constant(const Value& value) {
    const std::optional<Int> whole = exact_integer(value);
    if (!value.is_number() || whole > Int{INT64_MAX}) throw Uncompilable();
    Register out = fresh(whole ? Register::Kind::integer : Register::Kind::real, Register::constant_level);
    out.scalar = value.scalar;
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
    Register index = compute(Register::Kind::integer, {}, [=](Machine& m, Register out) {
        count_indices(m.block.begin, stride, extent, m.integers(out));
        return true;
    });
    index.is_flat_index = extents.size() == 1;
    return index;
}

Register Emitter::guarded(Register operand, int64_t harmless) {
    if (!active) return operand;
    const Register other =
        operand.is_real() ? constant(Value::real(static_cast<double>(harmless))) : integer(harmless);
    return choose(*active, operand, other);
}

Register Emitter::as_integer(Register operand) {
    if (operand.is_integer()) return operand;
    const Register from = guarded(operand, 0);
    return compute(Register::Kind::integer, {from}, [=](Machine& m, Register out) {
        return store_column(m.reals(from),
                            {Scalar::i64, std::as_writable_bytes(m.integers(out)).data(), sizeof(int64_t)});
    });
}

Register Emitter::as_real(Register operand) {
    if (!operand.is_integer()) return operand;
    const auto convert = [=](Machine& m, Register out) {
        return load_register(m, {Scalar::i64, std::as_bytes(m.integers(operand)).data(), sizeof(int64_t)},
                             out);
    };
    if (operand.level != Register::constant_level) return compute(Register::Kind::mixed, {operand}, convert);
    const Register out = fresh(Register::Kind::mixed, Register::constant_level);
    program.constants.emplace_back([=](Machine& m) { return convert(m, out); });
    return out;
}

Register Emitter::as_exact_real(Register operand) {
    const Register out = as_real(operand);
    if (operand.is_integer()) emit({out}, [=](Machine& m) { return are_exact(m.reals(out)); });
    return out;
}

Register Emitter::choose(Register test, Register yes, Register no) {
    const bool exact = yes.is_integer() && no.is_integer();
    const Register a = exact ? yes : as_exact_real(yes);
    const Register b = exact ? no : as_exact_real(no);
    return compute(yes.kind == no.kind ? yes.kind : Register::Kind::mixed, {test, a, b},
                   [=](Machine& m, Register out) {
                       const int64_t* const tests = m.integers(test).data();
                       if (exact)
                           choose_columns(tests, m.integers(a).data(), m.integers(b).data(), m.integers(out));
                       if (!exact) choose_columns(tests, m.reals(a).data(), m.reals(b).data(), m.reals(out));
                       return true;
                   });
}

Register Emitter::compare(Operator op, Register left, Register right) {
    const bool exact = left.is_integer() && right.is_integer();
    const Register a = exact ? left : as_exact_real(left);
    const Register b = exact ? right : as_exact_real(right);
    return compute(Register::Kind::integer, {a, b}, [=](Machine& m, Register out) {
        if (exact) compare_columns(op, m.integers(a).data(), m.integers(b).data(), m.integers(out));
        if (!exact) compare_columns(op, m.reals(a).data(), m.reals(b).data(), m.integers(out));
        return true;
    });
}

Register Emitter::on_integers(Operator op, Register left, Register right) {
    return compute(Register::Kind::integer, {left, right}, [=](Machine& m, Register out) {
        return apply_to_integers(op, m.integers(left).data(), m.integers(right).data(), m.integers(out));
    });
}

Register Emitter::on_reals(Operator op, Register left, Register right) {
    // Where both might be integers, doubles give the same only while all stays exact.
    const bool may_be_whole = !left.is_real() && !right.is_real();
    const Register a = may_be_whole ? as_exact_real(left) : as_real(left);
    const Register b = may_be_whole ? as_exact_real(right) : as_real(right);
    const auto kind = may_be_whole && op != Operator::divide ? Register::Kind::mixed : Register::Kind::real;
    return compute(kind, {a, b}, [=](Machine& m, Register out) {
        apply_to_reals(op, m.reals(a).data(), m.reals(b).data(), m.reals(out));
        return !may_be_whole || are_exact(m.reals(out));
    });
}

Register Emitter::binary(Operator op, Register left, Register right) {
    if (is_comparison(op)) return compare(op, left, right);
    const bool is_total = op == Operator::add || op == Operator::subtract || op == Operator::multiply;
    if (!is_total && !right.is_real()) right = guarded(right, 1);
    if (is_bitwise(op)) {
        const Register whole = as_integer(left);
        return on_integers(op, whole, as_integer(right));
    }
    const bool exact = left.is_integer() && right.is_integer() && op != Operator::divide;
    return exact ? on_integers(op, left, right) : on_reals(op, left, right);
}

Register Emitter::unary(Operator op, Register operand) {
    if (op == Operator::logical_not) return compare(Operator::equal, operand, integer(0));
    return binary(op == Operator::bit_not ? Operator::bit_xor : Operator::multiply, operand, integer(-1));
}

Register Emitter::map_real(double (*function)(double), Register operand) {
    const Register from = as_real(operand);
    return compute(Register::Kind::real, {from}, [=](Machine& m, Register out) {
        std::ranges::transform(m.reals(from), m.reals(out).begin(), function);
        return true;
    });
}

Register Emitter::extreme(Operator keeps_first, Register first, Register second) {
    Register keeps = compare(keeps_first, first, second);
    // NaN wins.
    if (!first.is_integer())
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
    if (name == "eq" || name == "ne")
        return compare(name == "eq" ? Operator::equal : Operator::not_equal, x, arguments[1]);
    if (name == "bool") return truth(x);
    if (name == "isnan") return compare(Operator::not_equal, x, x);
    if (name == "isinf" || name == "isfinite") {
        return compare(name == "isinf" ? Operator::equal : Operator::less, map_real(::fabs, x),
                       constant(Value::real(HUGE_VAL)));
    }
    if (name == "abs" && x.is_integer())
        return extreme(Operator::greater_equal, x, unary(Operator::negate, x));
    if (name == "sign" && x.is_integer())
        return extreme(Operator::less_equal, extreme(Operator::greater_equal, x, integer(-1)), integer(1));
    if (name == "abs" || name == "sign") {
        Register out = map_real(function.unary, x);
        out.kind = x.kind;
        return out;
    }
    if (name == "floor" || name == "ceil" || name == "round" || name == "trunc" || name == "rint") {
        return x.is_integer() ? x : as_integer(map_real(function.unary, x));
    }
    if (function.apply != nullptr) throw Uncompilable();
    // Integers that a double would round have exact results, which only `evaluate` knows.
    const bool may_be_whole =
        function.exact != nullptr && std::ranges::none_of(arguments, &Register::is_real);
    for (size_t i = 0; may_be_whole && i < arguments.size(); ++i) {
        const Register operand = as_real(arguments[i]);
        emit({operand}, [=](Machine& m) { return std::ranges::all_of(m.reals(operand), is_below_2_to_52); });
    }
    if (function.unary != nullptr) return map_real(function.unary, x);
    const Register a = as_real(x);
    const Register b = as_real(arguments[1]);
    return compute(Register::Kind::real, {a, b}, [=, binary = function.binary](Machine& m, Register out) {
        std::ranges::transform(m.reals(a), m.reals(b), m.reals(out).begin(), binary);
        return true;
    });
}

Register Emitter::through_bytes(Scalar stored, Scalar loaded, Register operand) {
    const Register from = guarded(operand, 0);
    Register result = compute(register_kind_of(loaded), {from}, [=](Machine& m, Register out) {
        BlockBytes bytes;
        return store_register(m, from, {stored, bytes.data(), size_of(stored)}) &&
               load_register(m, {loaded, bytes.data(), size_of(stored)}, out);
    });
    result.scalar = loaded;
    return result;
}

Register Emitter::cast(Scalar scalar, Register operand) {
    const bool cuts = !is_floating(scalar) && !operand.is_integer();
    return through_bytes(scalar, scalar, cuts ? map_real(::trunc, operand) : operand);
}

Register Emitter::same_bits(Scalar scalar, Register operand) {
    const size_t size = size_of(scalar);
    const Scalar from =
        operand.scalar.value_or(computed_scalar(operand.is_real(), size == sizeof(int64_t), size));
    if (operand.kind == Register::Kind::mixed || size_of(from) != size) throw Uncompilable();
    if (operand.is_integer() && !operand.scalar && !is_signed(from)) {
        // A negative number has the bits of the one that is this much greater.
        const int64_t wrap = int64_t{1} << (8 * size);
        require(compare(Operator::greater_equal, operand, integer(-wrap / 2)));
        operand = choose(compare(Operator::less, operand, integer(0)),
                         binary(Operator::add, operand, integer(wrap)), operand);
    }
    return through_bytes(from, scalar, operand);
}

void Emitter::require(Register test) {
    const Register each = guarded(test, 1);
    emit({each}, [=](Machine& m) { return std::ranges::count(m.integers(each), 0) == 0; });
}

void Emitter::refuse_nan(Register operand) {
    if (!operand.is_integer()) require(compare(Operator::equal, operand, operand));
}

Register Emitter::checked_index(Register position, uint64_t extent) {
    const Register out = guarded(as_integer(position), 0);
    emit({out}, [=](Machine& m) {
        return out.is_flat_index ? m.block.end <= extent : are_below(m.integers(out), extent);
    });
    return out;
}

Register Emitter::gather(const HostArray& array, const Member& leaf, Register elements) {
    const Scalar scalar = leaf.type->scalar;
    Register result =
        compute(register_kind_of(scalar), {elements}, [=, offset = leaf.offset](Machine& m, Register out) {
            const Column<const std::byte> from{scalar, array.data() + offset, array.layout.type->size};
            return out.is_integer()
                       ? gather_column(from, m.integers(elements), elements.is_flat_index, m.integers(out))
                       : gather_column(from, m.integers(elements), elements.is_flat_index, m.reals(out));
        });
    result.scalar = scalar;
    return result;
}

void Emitter::store(Register value, const Member& leaf, uint64_t element_size) {
    emit({value}, [=, scalar = leaf.type->scalar, offset = leaf.offset](Machine& m) {
        return store_register(m, value, {scalar, m.out + offset, element_size});
    });
}

}  // namespace clpipe
