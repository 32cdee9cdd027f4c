#include "formats/convert/elements.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/parallel.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

/// Passes the usual stride as a constant, without which the loop in `work` would not vectorise.
template <typename T, typename Work>
auto with_stride(size_t stride, const Work& work) {
    return stride == sizeof(T) ? work(std::integral_constant<size_t, sizeof(T)>()) : work(stride);
}

/// Passes the size of a scalar as a constant, which makes a memcpy of it a single move.
template <typename Work>
void with_size(size_t size, const Work& work) {
    switch (size) {
        case 1: return work(std::integral_constant<size_t, 1>());
        case 2: return work(std::integral_constant<size_t, 2>());
        case 4: return work(std::integral_constant<size_t, 4>());
        case 8: return work(std::integral_constant<size_t, 8>());
        default: return work(size);
    }
}

template <typename T>
bool narrow(int64_t number, T& kept) {
    if constexpr (std::is_same_v<T, Half>) {
        kept = Half(static_cast<double>(number));
        return std::isfinite(static_cast<double>(kept));
    } else if constexpr (std::is_floating_point_v<T>) {
        kept = static_cast<T>(number);
        return true;
    } else {
        kept = static_cast<T>(number);  // NOLINT(bugprone-signed-char-misuse): these are numbers
        return static_cast<int64_t>(kept) == number && (std::is_signed_v<T> || number >= 0);
    }
}

template <typename T>
bool narrow(double number, T& kept) {
    if constexpr (std::is_integral_v<T>) {
        constexpr auto lowest = static_cast<double>(std::numeric_limits<T>::min());
        constexpr double limit = 2 * static_cast<double>((std::numeric_limits<T>::max() >> 1) + 1);
        kept = static_cast<T>(number >= lowest && number < limit ? number : 0);
        return static_cast<double>(kept) == number;
    } else {
        constexpr double infinity = std::numeric_limits<double>::infinity();
        kept = static_cast<T>(number);
        return std::abs(static_cast<double>(kept)) != infinity || std::abs(number) == infinity;
    }
}

template <typename Number>
bool store_numbers(std::span<const Number> numbers, Column<std::byte> to) {
    return with_scalar(to.scalar, [=]<typename T>(T) {
        return with_stride<T>(to.stride, [=](auto stride) {
            const Number* in = numbers.data();
            std::byte* out = to.first;
            uint64_t misfits = 0;
            for (size_t i = 0, count = numbers.size(); i < count; ++i) {
                T kept;
                misfits |= narrow(in[i], kept) ? 0 : 1;
                write_scalar(out + i * stride, kept);
            }
            return misfits == 0;
        });
    });
}

template <typename Number>
void load_numbers(Column<const std::byte> from, std::span<Number> numbers) {
    with_scalar(from.scalar, [=]<typename T>(T) {
        if constexpr (std::is_integral_v<T> || std::is_same_v<Number, double>) {
            with_stride<T>(from.stride, [=](auto stride) {
                for (size_t i = 0; i < numbers.size(); ++i) {
                    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers
                    numbers[i] = static_cast<Number>(read_scalar<T>(from.first + i * stride));
                }
            });
        }
    });
}

constexpr uint64_t pieces_per_task = 16;

/// Fields are visited in the order of their offsets, and `end` is where the last one ended.
void find_gaps(const TypeInfo& type, uint64_t offset, uint64_t& end, std::vector<Range>& gaps) {
    if (type.kind == TypeInfo::Kind::record && !type.is_union) {
        for (const Field& field : type.fields) find_gaps(*field.type, offset + field.offset, end, gaps);
    } else if (type.kind == TypeInfo::Kind::array && type.element->kind != TypeInfo::Kind::scalar) {
        for (uint64_t i = 0; i < type.count; ++i) {
            find_gaps(*type.element, offset + i * type.element->size, end, gaps);
        }
    } else {
        if (offset > end) gaps.push_back({end, offset});
        end = offset + (type.element ? type.count * type.element->size : type.size);
    }
}

class FunctionSource final : public DataSource {
public:
    explicit FunctionSource(std::function<void(Range, std::byte*)> produce) : produce_(std::move(produce)) {}
    void produce(Range elements, std::byte* out) const override { produce_(elements, out); }

private:
    std::function<void(Range, std::byte*)> produce_;
};

}  // namespace

Padding::Padding(const TypeInfo& type) : element_size_(type.size) {
    uint64_t end = 0;
    find_gaps(type, 0, end, gaps_);
    if (end < type.size) gaps_.push_back({end, type.size});
}

void Padding::clear(std::byte* elements, uint64_t count) const {
    for (uint64_t i = 0; !empty() && i < count; ++i) {
        for (const Range& gap : gaps_) std::memset(elements + i * element_size_ + gap.begin, 0, gap.size());
    }
}

ArrayLayout unpacked(ArrayLayout layout) {
    while (layout.type->element) {
        layout.shape.push_back(layout.type->count);
        layout.type = Type(layout.type->element);
    }
    return layout;
}

void fail_at(const Failure& failure, const DataTarget& target, uint64_t element, const std::string& member) {
    const Shape& shape = target.layout.shape;
    // The name of a field's target is like "particles.pos".
    const size_t field = target.name.ends_with(']') ? std::string::npos : target.name.find('.');
    std::string name = target.name;
    if (!shape.empty()) name.insert(std::min(field, name.size()), to_string(unflatten(element, shape)));
    Diagnostic diagnostic = failure.diagnostic();
    diagnostic.message += ", at " + name + member;
    fail(diagnostic);
}

uint64_t piece_length(uint64_t element_size) {
    constexpr uint64_t piece_bytes = 64 << 10;
    return std::max<uint64_t>(piece_bytes / std::max<uint64_t>(element_size, 1), 1);
}

uint64_t task_count(const ArrayLayout& layout) {
    return divide_up(layout.count(), pieces_per_task * piece_length(layout.type->size));
}

void for_each_task(const ArrayLayout& layout, const std::function<void(uint64_t, Range)>& work) {
    const uint64_t length = pieces_per_task * piece_length(layout.type->size);
    parallel_for(task_count(layout), core_count(), [&](uint64_t task) {
        work(task, {task * length, std::min((task + 1) * length, layout.count())});
    });
}

std::shared_ptr<const DataSource> source_of(std::function<void(Range, std::byte*)> produce) {
    return std::make_shared<FunctionSource>(std::move(produce));
}

void produce_all(const DataSource& source, const HostArray& into) {
    source.prepare();
    for_each_task(into.layout,
                  [&](uint64_t, Range elements) { source.produce(elements, into.element(elements.begin)); });
}

CLPIPE_VECTORISED bool load_column(Column<const std::byte> from, std::span<int64_t> numbers) {
    load_numbers(from, numbers);
    return from.scalar != Scalar::u64 ||
           std::all_of(numbers.begin(), numbers.end(), [](int64_t number) { return number >= 0; });
}

CLPIPE_VECTORISED void load_column(Column<const std::byte> from, std::span<double> numbers) {
    load_numbers(from, numbers);
}

CLPIPE_VECTORISED bool store_column(std::span<const int64_t> numbers, Column<std::byte> to) {
    return store_numbers(numbers, to);
}

CLPIPE_VECTORISED bool store_column(std::span<const double> numbers, Column<std::byte> to) {
    return store_numbers(numbers, to);
}

void copy_strided(const std::byte* from, size_t from_stride, std::byte* to, size_t to_stride, size_t size,
                  size_t count) {
    with_size(size, [=](auto bytes) {
        for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
    });
}

void copy_indexed(const std::byte* from, size_t from_stride, std::span<const int64_t> indices, std::byte* to,
                  size_t size) {
    with_size(size, [=](auto bytes) {
        for (size_t i = 0; i < indices.size(); ++i)
            std::memcpy(to + i * bytes, from + indices[i] * from_stride, bytes);
    });
}

}  // namespace clpipe
