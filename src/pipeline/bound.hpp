// Giving a pipeline its params, buffers, images and samplers from outside. A `call` step, `--bind` and the
// libraries all come down to a list of `Bound`, which `resolve` takes.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "document/document.hpp"
#include "expr/bind.hpp"

namespace clpipe {

/// What a declaration asks of its elements. Each part is null where it leaves that to the data.
struct WantedElements {
    bool is_image = false;
    Type type;
    ImageFormat format;
    std::optional<ImageKind> kind;
};

/// What takes the place of a buffer or an image.
struct BoundData {
    /// What messages call it, such as "'counts[0:4]'".
    std::string label;
    /// A function for data, such as a table, that can be read as several types. It is called at most once.
    std::variant<ResourceShape, std::function<ResourceShape(const WantedElements&)>> shape;
    /// It has no axes of its own, so only the length of a single axis can be taken from it.
    bool is_flat = false;
    /// Nor can a type.
    bool is_bytes = false;
    /// Takes the place of the declared `init`. Absent when the memory holds the data already.
    std::optional<DataSpec> init;
    /// With no `init`: it counts as written from the start. In a `call`, the caller's steps decide that.
    bool is_filled = false;
};

/// A param whose value only the walk knows. It becomes a variable, so no declaration can use it.
struct Changing {};

struct Bound {
    Name name;
    /// Where it is given.
    Span span;
    std::variant<Value, Changing, BoundData, SamplerDecl> to;
};

/// From "NAME=FILE". The file is not opened yet.
Bound bound_file(const std::string& assignment);

}  // namespace clpipe
