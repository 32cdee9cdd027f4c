#include "opencl/memory/reducer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "expr/lists.hpp"
#include "opencl/program/compiler.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// A work-item's row of results. Only for a sum do the bins follow.
enum RowField { row_least, row_greatest, row_nonzero, row_nans, row_bins };

// A sum is exact: bin `b` counts units of 2^(16 b) times the type's least step. A float adds less than 2^39
// to a bin, so a work-item may take 2^24 of them. For doubles, two bins hold a `CompensatedSum`.
constexpr unsigned bin_bits = 16;
constexpr unsigned sum_bins = 16;

constexpr const char* reducer_source = R"(
#if SUMS && FRACTION == 52
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define SIGN ((BITS)1 << (8 * sizeof(BITS) - 1))
#define INFINITE ((SIGN - 1) >> FRACTION << FRACTION)

__kernel void clpipe_reduce(__global const BITS* data, ulong first, ulong count, ulong stride, ulong lanes,
                            __global ulong* rows) {
    BITS least = 0, greatest = 0, least_rank = ~(BITS)0, greatest_rank = 0;
    ulong nonzero = 0, nans = 0;
    long bins[BINS];
    for (int b = 0; b < BINS; ++b) bins[b] = 0;
    for (ulong element = get_global_id(0); element < count; element += get_global_size(0)) {
        for (ulong lane = 0; lane < lanes; ++lane) {
            const BITS bits = data[first + element * stride + lane];
            const BITS size = FRACTION ? bits & (SIGN - 1) : bits;
            const BITS rank = size != bits ? ~bits : SIGNED ? bits ^ SIGN : bits;
            nonzero += size != 0;
            nans += FRACTION && size > INFINITE;
            if (rank <= least_rank) least_rank = rank, least = bits;
            if (rank >= greatest_rank) greatest_rank = rank, greatest = bits;
#if SUMS && FRACTION == 52
            const double total = as_double(bins[0]), term = as_double(bits);
            const double next = total + term, taken = next - total;
            bins[1] = as_long(as_double(bins[1]) + ((total - (next - taken)) + (term - taken)));
            bins[0] = as_long(next);
#elif SUMS && FRACTION
            const uint scale = max((uint)size >> FRACTION, 1u);
            const long part = (long)(size - ((scale - 1) << FRACTION)) << (scale % 16);
            bins[scale / 16] += size != bits ? -part : part;
#elif SUMS
            // The rank of a signed integer is greater by SIGN, which the host takes off.
            bins[0] += (ulong)rank & 0xffffffff;
            bins[2] += (ulong)rank >> 32;
#endif
        }
    }
    __global ulong* row = rows + get_global_id(0) * (4 + SUMS * BINS);
    row[0] = nans ? SIGN - 1 : least;
    row[1] = nans ? SIGN - 1 : greatest;
    row[2] = nonzero;
    row[3] = nans;
    for (int b = 0; b < SUMS * BINS; ++b) row[4 + b] = bins[b];
}
)";

int fraction_bits(Scalar scalar) {
    return scalar == Scalar::f16 ? 10 : scalar == Scalar::f32 ? 23 : scalar == Scalar::f64 ? 52 : 0;
}

/// The rows of all work-items.
struct PartialResults {
    HostArray rows;
    Scalar scalar;

    uint64_t count() const { return rows.layout.shape[0]; }
    Column<const std::byte> column(size_t field, Scalar as) const {
        return {as, rows.element(field), rows.layout.shape[1] * sizeof(uint64_t)};
    }
    Summary summary(Reduction wanted, size_t field, Scalar as) const {
        Summary summary{wanted};
        summary.add(column(field, as), count());
        return summary;
    }
    Int total(size_t field) const { return summary(Reduction::sum, field, Scalar::i64).integer_sum; }
    Value least() const { return summary(Reduction::min, row_least, scalar).extreme; }
    Value greatest() const { return summary(Reduction::max, row_greatest, scalar).extreme; }
};

std::optional<CompensatedSum> real_sum_of(const PartialResults& results, uint64_t count) {
    const double least = to_real(results.least(), {});
    const double greatest = to_real(results.greatest(), {});
    if (results.scalar == Scalar::f64 && !std::isnan(least)) {
        const double bound = std::max(-least, greatest) * static_cast<double>(count);
        if (bound > std::numeric_limits<double>::max() / 4) return std::nullopt;
        Summary sum = results.summary(Reduction::sum, row_bins, Scalar::f64);
        sum.merge(results.summary(Reduction::sum, row_bins + 1, Scalar::f64));
        return sum.real_sum;
    }
    if (!std::isfinite(least + greatest)) return CompensatedSum{least + greatest};
    const int least_exponent = results.scalar == Scalar::f16 ? -25 : -150;
    CompensatedSum sum;
    for (unsigned bin = sum_bins; bin-- > 0;) {
        // A total may have more bits than a double.
        const Int total = results.total(row_bins + bin);
        const auto rounded = static_cast<double>(total);
        for (const double part : {rounded, static_cast<double>(total - static_cast<Int>(rounded))})
            sum.add(std::ldexp(part, least_exponent + static_cast<int>(bin * bin_bits)));
    }
    return sum;
}

std::optional<Summary> summary_of(const PartialResults& results, Reduction wanted, uint64_t count) {
    Summary summary{wanted, count, static_cast<uint64_t>(results.total(row_nonzero)),
                    static_cast<uint64_t>(results.total(row_nans))};
    if (!adds_up(wanted)) {
        summary.extreme = seeks_least(wanted) ? results.least() : results.greatest();
    } else if (is_floating(results.scalar)) {
        summary.real_sum = real_sum_of(results, count);
        if (!summary.real_sum) return std::nullopt;
    } else {
        summary.integer_sum = results.total(row_bins) + (results.total(row_bins + 2) << 2 * bin_bits) +
                              lowest_of(results.scalar) * count;
    }
    return summary;
}

}  // namespace

bool Reducer::suits(const View& source, Reduction wanted) const {
    // Below this, a download costs less than loading the kernel. Above the other, a bin could overflow.
    constexpr uint64_t least_bytes = 16 << 20;
    constexpr uint64_t most_bytes = uint64_t{1} << 40;
    const Device::Handles& device = allocations_.device();
    const Resource& resource = allocations_.resource(source);
    // The simulator is far slower than a download, and would report on this kernel as on the user's.
    if (device.traits.maps_for_free || device.traits.tracks_initialisation) return false;
    if (gives_position(wanted) || resource.image || resource.access == Access::write_only ||
        !source.region.is_contiguous())
        return false;
    const Member part = source.member.value_or(Member{resource.layout.type});
    const Range bytes = allocations_.bytes_of(source);
    if (!part.type->is_numeric() || bytes.size() < least_bytes || bytes.size() > most_bytes) return false;
    const size_t size = size_of(part.type->scalar);
    return (bytes.begin + part.offset) % size == 0 && resource.layout.type->size % size == 0;
}

cl::Kernel& Reducer::kernel_for(Scalar scalar, bool sums) {
    const std::string text = fmt::format(
        "#define BITS {}\n#define SIGNED {}\n#define FRACTION {}\n#define SUMS {}\n#define BINS {}\n{}",
        name_of(computed_scalar(false, false, size_of(scalar))),
        is_floating(scalar) || is_signed(scalar) ? 1 : 0, fraction_bits(scalar), sums ? 1 : 0, sum_bins,
        reducer_source);
    const auto [entry, is_new] = kernels_.try_emplace(text);
    if (!is_new) return entry->second;
    Device::Handles& device = allocations_.device();
    const Compiler compiler(device, options_);
    cl::Program& program = device.programs[compiler.key_of(text, "")];
    if (program() == nullptr) program = compiler.build({text}).program;
    if (program() != nullptr) entry->second = cl::Kernel(program, "clpipe_reduce");
    return entry->second;
}

std::optional<Summary> Reducer::summarize(const View& source, Reduction wanted) {
    const Type& element = allocations_.resource(source).layout.type;
    const Member part = source.member.value_or(Member{element});
    const Scalar scalar = part.type->scalar;
    cl::Kernel& kernel = kernel_for(scalar, adds_up(wanted));
    if (kernel() == nullptr) return std::nullopt;

    // Enough to fill a large GPU, and the same on every device, so that a sum of doubles is too.
    constexpr uint64_t most_items = 1 << 16;
    constexpr uint64_t least_share = 64;
    const uint64_t count = source.region.count();
    const uint64_t items = std::min(most_items, std::bit_floor(divide_up(count, least_share)));
    const uint64_t row = row_bins + (adds_up(wanted) ? sum_bins : 0);
    const HostArray rows = HostArray::allocate({numeric_type(Scalar::u64), {items, row}});
    const cl::Buffer written(allocations_.device().context(), CL_MEM_WRITE_ONLY, rows.layout.bytes());
    const size_t size = size_of(scalar);
    kernel.setArg(0, allocations_.buffer(source.resource));
    kernel.setArg(1, cl_ulong{(allocations_.bytes_of(source).begin + part.offset) / size});
    kernel.setArg(2, cl_ulong{count});
    kernel.setArg(3, cl_ulong{element->size / size});
    kernel.setArg(4, cl_ulong{part.type->count});
    kernel.setArg(5, written);
    queues_.enqueue([&](const QueueSlot& slot) {
        slot.queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(items), cl::NullRange, slot.waits,
                                        slot.event);
    });
    queues_.enqueue_blocking([&](const QueueSlot& slot) {
        slot.queue.enqueueReadBuffer(written, CL_TRUE, 0, rows.layout.bytes(), rows.data(), slot.waits,
                                     slot.event);
    });
    return summary_of({rows, scalar}, wanted, count * part.type->count);
}

}  // namespace clpipe
