#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "types/array.hpp"
#include "types/image.hpp"
#include "types/value.hpp"

namespace clpipe {

/// Produces the elements of one array in any order and from any number of threads.
/// It holds no reference to the frame that it was opened in.
class DataSource {
public:
    virtual ~DataSource() = default;

    /// Writes the elements in `elements` to `out`, with padding zeroed.
    virtual void produce(Range elements, std::byte* out) const = 0;
    /// The bytes of one element if all are alike, so that a device can fill by itself; else empty.
    virtual std::span<const std::byte> uniform_element() const { return {}; }
    /// Does ahead of time what `produce` would do on its first call, such as decoding a picture.
    virtual void prepare() const {}
};

/// A source that has only a `produce`.
std::shared_ptr<const DataSource> source_of(std::function<void(Range elements, std::byte* out)> produce);

/// Where data goes, and where its files are.
struct DataTarget {
    ArrayLayout layout;
    /// What messages call it.
    std::string name;
    std::optional<ImageFormat> image;
    Path folder;
    /// For an `expect` with a tolerance: a fraction rounds to an integer type instead of failing.
    bool rounds = false;
    /// Takes doubts about the data while it is being opened, and never later. May be empty.
    Warn warn;
};

/// All the elements, on all cores.
void produce_all(const DataSource& source, const HostArray& into);

}  // namespace clpipe
