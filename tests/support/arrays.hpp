#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/data_file.hpp"
#include "support/catch.hpp"
#include "types/convert.hpp"

namespace clpipe::test {

inline Type body_type() {
    return struct_type(
        {"Body"},
        {{"id", builtin_type("char")}, {"pos", builtin_type("float3")}, {"mass", builtin_type("double")}});
}

inline ArrayLayout layout_of(const std::string& type, Shape shape) {
    return {type == "Body" ? body_type() : builtin_type(type), std::move(shape)};
}

/// All the elements on one line.
inline std::string text_of(const HostArray& array) {
    std::string text;
    for (uint64_t i = 0; i < array.layout.count(); ++i) {
        text += (i > 0 ? " " : "") + to_string(load(array.layout.type, array.element(i)));
    }
    return text;
}

inline HostArray produced(const DataSource& source, const ArrayLayout& layout) {
    HostArray array = HostArray::allocate(layout);
    std::fill(array.bytes().begin(), array.bytes().end(), std::byte{0xcd});
    produce_all(source, array);
    return array;
}

/// `value_of` gives each scalar, counted through all the elements.
inline HostArray array_of(const ArrayLayout& layout, const std::function<Value(uint64_t)>& value_of) {
    HostArray array = HostArray::allocate(layout);
    const std::vector<Member> leaves = leaves_of(layout.type);
    for (uint64_t i = 0; i < layout.count() * leaves.size(); ++i) {
        const Member& leaf = leaves[i % leaves.size()];
        store(value_of(i), leaf.type->scalar, array.element(i / leaves.size()) + leaf.offset, {});
    }
    return array;
}

inline HostArray listed(const ArrayLayout& layout, const std::vector<double>& numbers) {
    return array_of(layout, [&](uint64_t i) { return Value::real(numbers[i % numbers.size()]); });
}

inline bool same_bytes(const HostArray& a, const HostArray& b) {
    return std::equal(a.bytes().begin(), a.bytes().end(), b.bytes().begin(), b.bytes().end());
}

}  // namespace clpipe::test
