#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/data_source.hpp"

namespace clpipe {

/// Data in the type and shape that it has in its file or resource.
struct StoredData {
    ArrayLayout layout;
    /// Null when only the checks are wanted. It need not zero its padding.
    std::shared_ptr<const DataSource> source;
    /// What messages call it, and where they point.
    std::string name;
    Span span;
};

struct ConversionOptions {
    /// The element of the target's type to start at. With it, the data may go on past the target.
    std::optional<uint64_t> offset;
    double scale = 1;
    /// Whether fractions round to an integer type instead of failing.
    bool rounds = false;
};

/// `stored` as the elements of `target`. Struct fields match by name and lanes are a last axis.
/// Fails at once if the shapes or fields do not match, and in `produce` if a value does not fit.
std::shared_ptr<const DataSource> converted(StoredData stored, const DataTarget& target,
                                            const ConversionOptions& options = {});

/// For a file: warns when its bytes are to become `uint8`, and the like.
void warn_of_vector_for_scalar(const StoredData& stored, const DataTarget& target);

/// Fails with `wrong-shape` unless data of shape `found` fills `target`. Axes of length 1 do not count.
/// Either may be flat, but two different shapes of several axes are a mistake, most often a transposition.
/// `element_axes` are the axes that one element of the target takes up in such data, and `holds`
/// starts the message: "'a.npy' holds int[3]".
void check_shape(const Shape& found, const Shape& element_axes, const DataTarget& target,
                 std::optional<uint64_t> offset, const std::string& holds, const Span& span);

/// The layout that `stored` has when it is read as elements of `type`.
ArrayLayout layout_as(const StoredData& stored, const Type& type);

}  // namespace clpipe
