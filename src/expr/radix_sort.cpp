// Numbers become unsigned keys of the same order, which are sorted one byte at a time, from the lowest.
// Each pass counts and then moves stretches of the keys on all cores.

#include "expr/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/parallel.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

template <typename Key>
class KeyCode {
public:
    explicit KeyCode(Scalar scalar)
        : is_real_(is_floating(scalar)), flipped_(is_real_ || is_signed(scalar) ? sign : 0) {}

    Key key_of(Key bits) const {
        const Key size = bits & (sign - 1);
        if (is_real_ && size > infinity) return size | sign;
        return is_real_ && size != bits ? ~bits : bits ^ flipped_;
    }
    /// The same for all NaNs, and for both zeros.
    Key rank_of(Key bits) const {
        const Key size = bits & (sign - 1);
        return !is_real_         ? key_of(bits)
               : size > infinity ? std::numeric_limits<Key>::max()
                                 : key_of(size == 0 ? size : bits);
    }
    Key bits_of(Key key) const { return is_real_ && key < sign ? ~key : key ^ flipped_; }

private:
    static constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    static constexpr auto infinity = static_cast<Key>(sizeof(Key) == 2   ? 0x7c00
                                                      : sizeof(Key) == 4 ? 0x7f800000
                                                                         : 0x7ff0000000000000);

    bool is_real_;
    Key flipped_;
};

template <typename Key>
struct BareKey {
    Key key;
};

template <typename Key, typename Index>
struct IndexedKey {
    Key key;
    Index index;
};

template <typename Item>
HostArray room_for(uint64_t count) {
    return HostArray::allocate({numeric_type(Scalar::u8), {count * sizeof(Item)}});
}

template <typename Item>
Item* items_in(const HostArray& room) {
    return reinterpret_cast<Item*>(room.data());
}

constexpr uint64_t stretch_length = 1 << 18;

template <typename Work>
void for_each_stretch(uint64_t count, const Work& work) {
    parallel_for(divide_up(count, stretch_length), core_count(), [&](uint64_t task) {
        work(task, Range{task * stretch_length, std::min((task + 1) * stretch_length, count)});
    });
}

/// False, with nothing moved, if all have the same byte there.
template <typename Item>
bool sort_by_byte(const Item* from, Item* to, uint64_t count, unsigned shift) {
    const auto digit = [shift](const Item& item) { return static_cast<uint8_t>(item.key >> shift); };
    std::vector<std::array<uint64_t, 256>> places(divide_up(count, stretch_length));
    for_each_stretch(count, [&](uint64_t task, Range stretch) {
        // With one table, each count of a common byte would wait for the one before.
        std::array<std::array<uint32_t, 256>, 4> counts{};
        for (uint64_t i = stretch.begin; i < stretch.end; ++i) ++counts[i % 4][digit(from[i])];
        for (size_t byte = 0; byte < 256; ++byte)
            places[task][byte] = counts[0][byte] + counts[1][byte] + counts[2][byte] + counts[3][byte];
    });
    uint64_t next = 0;
    for (size_t byte = 0; byte < 256; ++byte) {
        const uint64_t first = next;
        for (auto& stretch : places) next += std::exchange(stretch[byte], next);
        if (next - first == count) return false;
    }
    for_each_stretch(count, [&](uint64_t task, Range stretch) {
        std::array<Item*, 256> ends;
        for (size_t byte = 0; byte < 256; ++byte) ends[byte] = to + places[task][byte];
        for (const Item item : std::span(from + stretch.begin, stretch.size())) {
            Item* const place = ends[digit(item)]++;
            // The processor does not foresee 256 streams of writes.
            __builtin_prefetch(place + 1, 1);
            *place = item;
        }
    });
    return true;
}

/// `item_at(i)` for each `i` below `count`, sorted stably.
template <typename Item, typename Make>
HostArray sorted_items(uint64_t count, const Make& item_at) {
    HostArray items = room_for<Item>(count);
    for_each_stretch(count, [&](uint64_t, Range stretch) {
        Item* const out = items_in<Item>(items);
        for (uint64_t i = stretch.begin; i < stretch.end; ++i) out[i] = item_at(i);
    });
    HostArray spare = room_for<Item>(count);
    for (unsigned shift = 0; shift < 8 * sizeof(Item::key); shift += 8) {
        if (sort_by_byte(items_in<Item>(items), items_in<Item>(spare), count, shift)) std::swap(items, spare);
    }
    return items;
}

template <typename Work>
HostArray with_key_code(Scalar scalar, const Work& work) {
    switch (size_of(scalar)) {
        case 1: return work(KeyCode<uint8_t>(scalar));
        case 2: return work(KeyCode<uint16_t>(scalar));
        case 4: return work(KeyCode<uint32_t>(scalar));
        default: return work(KeyCode<uint64_t>(scalar));
    }
}

template <typename Index, typename Key>
HostArray order_by(const HostArray& numbers, const KeyCode<Key>& code) {
    using Item = IndexedKey<Key, Index>;
    const uint64_t count = numbers.layout.count();
    const HostArray items = sorted_items<Item>(count, [code, bytes = numbers.data()](uint64_t i) {
        return Item{code.rank_of(read_scalar<Key>(bytes + i * sizeof(Key))), static_cast<Index>(i)};
    });
    HostArray order = HostArray::allocate({numeric_type(Scalar::i64), {count}});
    for_each_stretch(count, [&](uint64_t, Range stretch) {
        for (uint64_t i = stretch.begin; i < stretch.end; ++i)
            items_in<uint64_t>(order)[i] = items_in<Item>(items)[i].index;
    });
    return order;
}

}  // namespace

HostArray radix_sorted(const HostArray& numbers) {
    const uint64_t count = numbers.layout.count();
    return with_key_code(numbers.layout.type->scalar, [&]<typename Key>(const KeyCode<Key>& code) {
        using Item = BareKey<Key>;
        const HostArray items = sorted_items<Item>(count, [code, bytes = numbers.data()](uint64_t i) {
            return Item{code.key_of(read_scalar<Key>(bytes + i * sizeof(Key)))};
        });
        for_each_stretch(count, [&](uint64_t, Range stretch) {
            for (Item& item : std::span(items_in<Item>(items) + stretch.begin, stretch.size()))
                item.key = code.bits_of(item.key);
        });
        return HostArray{numbers.layout, items.storage};
    });
}

HostArray radix_order(const HostArray& numbers) {
    return with_key_code(numbers.layout.type->scalar, [&](const auto& code) {
        return numbers.layout.count() <= UINT32_MAX ? order_by<uint32_t>(numbers, code)
                                                    : order_by<uint64_t>(numbers, code);
    });
}

}  // namespace clpipe
