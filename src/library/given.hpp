#pragma once

#include <string>
#include <variant>

#include "opencl/device_memory.hpp"
#include "pipeline/bound.hpp"

namespace clpipe {

/// Elements in the caller's memory, one after another.
struct GivenArray {
    /// The type of a C++ struct is a record with no fields.
    ArrayLayout layout;
    const std::byte* data = nullptr;
    /// From C++: the elements are laid out as the kernel's are. NumPy's lanes and fields are moved into
    /// place.
    bool is_laid_out = false;
    /// A span, which has a length but no axes.
    bool is_flat = false;
};

struct GivenMemory {
    MemoryPtr memory;
    /// For a buffer of the caller's own; empty for all of it, with no axes.
    Shape shape;
};

/// One argument of a run.
struct Given {
    std::string name;
    std::variant<Value, GivenArray, GivenMemory> what;
};

/// An array's `init` is a `GivenData` that has no source yet.
Bound bound_for(const Given& given, const Document& document);

/// Adds to `key` all that `bound_for` depends on.
void add_to_key(const Given& given, std::string& key);

/// The elements of `array` as those of the resource that it is bound to.
std::shared_ptr<const DataSource> elements_for(const GivenArray& array, const Name& name,
                                               const ArrayLayout& target);

/// Fails unless C++ objects of the type `held` can be the elements of `name`.
void require_same_layout(const Type& held, const Type& wanted, const Name& name);

}  // namespace clpipe
