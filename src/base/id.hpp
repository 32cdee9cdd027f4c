#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

namespace clpipe {

/// An index into one table. It serves as a number, but is never made from one by accident, nor from
/// an index into another table.
template <typename Table>
class Id {
public:
    constexpr Id() = default;
    constexpr explicit Id(size_t index) : index_(static_cast<uint32_t>(index)) {}

    constexpr operator uint32_t() const { return index_; }
    constexpr Id& operator++() {
        ++index_;
        return *this;
    }

    template <typename Other>
    requires(!std::is_same_v<Table, Other>) bool operator==(Id<Other>) const = delete;

private:
    uint32_t index_ = 0;
};

}  // namespace clpipe

template <typename Table>
struct std::hash<clpipe::Id<Table>> : std::hash<uint32_t> {};
