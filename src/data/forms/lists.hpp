#pragma once

#include "data/source.hpp"

namespace clpipe {

/// A value with the expression that it came from, so that an error can point at one item.
struct Listed {
    const Value* value = nullptr;
    /// That of the enclosing list, where the item has none of its own.
    const ExprNode* source = nullptr;
};

/// True for `[1, 2]`; false for a vector or a struct, which is one element.
bool is_list(const Value& value);

/// The elements of `target` from a nested or flat list.
HostArray listed_elements(Listed list, const DataTarget& target);

/// One period of `{repeat: list}`. Bare numbers run on through the lanes, as in a flat list.
HostArray listed_pattern(Listed list, const DataTarget& target);

}  // namespace clpipe
