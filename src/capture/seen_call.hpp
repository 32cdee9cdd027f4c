#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/history.hpp"

namespace clpipe::capture {

/// A call with the objects that its handles stood for when it was made.
struct SeenCall {
    struct Handle {
        size_t argument = 0;
        /// The kind that the call takes there.
        char kind = 0;
        /// It is an item of a list.
        std::optional<size_t> item;
        uint64_t value = 0;
        /// Null when no recorded call has made it.
        HostObject* object = nullptr;
    };

    const TracedCall& call;
    std::vector<Handle> handles;

    /// Null unless that argument is an object of that type.
    template <typename Object>
    Object* at(size_t argument) const {
        for (const Handle& each : handles) {
            if (each.argument == argument) return dynamic_cast<Object*>(each.object);
        }
        return nullptr;
    }
    /// The device of its queue, or else the first of its context. It may be null.
    const DeviceProfile* device() const;
};

/// One side of a transfer, as the call gives it.
struct Side {
    TracedMemory* memory = nullptr;
    Area area;
    /// In pixels. Only of an image.
    PixelBox pixels;
    /// The call takes an image there.
    bool wants_image = false;
};

/// The memory that a read, a write, a fill or a map names, or the source and then the target of a copy. None
/// for any other call, or if one of the objects is not known.
std::vector<Side> sides_of(const SeenCall& seen);

/// Nothing if the call gives no valid one.
std::optional<NDRange> range_of(const TracedCall& launch);

/// Fills in what `clCreateBuffer`, `clCreateImage` or one of their kin describes. `under` is the buffer that
/// an image or a sub-buffer is made from, or null.
void describe_memory(const SeenCall& seen, const TracedMemory* under, TracedMemory& memory);

SamplerInfo sampler_of(const TracedCall& call);

/// The value of `key` in a list of properties.
uint64_t property_in(std::span<const uint64_t> list, uint64_t key, uint64_t otherwise);

/// "memory object", "queue" and so on, for a letter of recorder/functions.hpp.
std::string noun_of(char kind);
/// It tells a buffer from an image.
std::string noun_for(const HostObject& object);
std::string with_article(const std::string& noun);

}  // namespace clpipe::capture
