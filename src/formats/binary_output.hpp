#pragma once

#include <mutex>
#include <span>
#include <string_view>

#include "formats/data_file.hpp"

namespace clpipe {

/// A file that grows by parts of known size, each of which threads fill in any order.
class BinaryOutput {
public:
    explicit BinaryOutput(const DataFile& file);

    void begin_part(uint64_t bytes);
    /// `offset` counts from the start of the current part.
    void write(uint64_t offset, std::span<const std::byte> bytes) const;
    /// `header` goes at the start of the file.
    void commit(std::string_view header);

private:
    bool write_through_mapping(uint64_t position, std::span<const std::byte> bytes) const;

    AtomicFile file_;
    Range part_;
    bool is_in_memory_ = false;
    /// Whether the file already has the length that the part gives it.
    bool is_mappable_ = false;
    mutable std::mutex writing_;
};

}  // namespace clpipe
