#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "recorder/functions.hpp"

// This folder is the loader layer that `clpipe capture` puts into another program. It writes down each call
// and judges nothing. It links none of clpipe, and this header is all that the two share.
//
// A trace is a temporary folder. It holds `control`, and for each process `N.calls`, `N.tail` and `N.data`.
// Both sides come from one build, so the format has no version. A call is an `enter` record, written before
// the driver sees it, and a `leave` record.

namespace clpipe::trace {

constexpr const char* folder_variable = "CLPIPE_CAPTURE_FOLDER";
constexpr const char* control_file = "control";

enum class Stop : uint32_t { not_yet, size_limit, launch_limit, cannot_write, program_ended };

/// Shared by clpipe and all the processes of the program.
struct TraceControl {
    uint64_t most_bytes = 0;
    /// 0 for all.
    uint64_t most_launches = 0;
    bool with_data = false;
    /// The chosen kernels, each between spaces. Empty for all.
    std::array<char, 4096> kernels{};

    std::atomic<uint64_t> bytes;
    std::atomic<uint64_t> launches;
    std::atomic<uint32_t> processes;
    std::atomic<Stop> stop;
    /// Of `Stop::cannot_write`.
    std::atomic<int> error_number;
};

/// The latest records of a process. It is a shared mapping, so a crash loses nothing. When it is full, it is
/// added to `N.calls` and used again, which costs a third of mapping new pages.
struct Tail {
    /// Both count the bytes of all records. Those from `saved` to `end` are here.
    std::atomic<uint64_t> saved;
    std::atomic<uint64_t> end;
    std::array<char, 128 << 10> records;
};

/// Sites and calls are numbered in the order of their records.
enum class RecordKind : uint8_t {
    /// A loader has started the layer.
    start,
    /// A stack of callers. Each word is an address within a file, and the blob of that index is its path.
    site,
    /// The word is its handle. The blobs are the answers to queries, by their codes or their `formats_tag`.
    device,
    /// A new one: its handle, the call, its number of arguments, its largest group and its local bytes.
    /// Blob 0 is its name.
    kernel,
    /// The site, and then the arguments. What one of those points to is the blob of its index.
    enter,
    /// The call, its error code, its result, and its event or the size that a failed query needs.
    leave,
    /// The event of which a query has said so.
    completed,
    /// The call, the `DataRole`, the memory object, the offset in `N.data` and the size.
    data
};

/// The tags of blobs that stand for no argument.
enum Extra : uint32_t { working_folder = 100, answer, build_log, binary_hashes };

enum class DataRole : uint64_t {
    /// What the call moved between host and device, without gaps. Of an image's fill, one pixel.
    moved,
    /// A whole argument of a launch, or the source of a copy.
    before,
    after
};

constexpr uint32_t formats_tag(uint32_t image_type, uint64_t flags) {
    return image_type << 16 | static_cast<uint32_t>(flags);
}

/// Words follow it, and then blobs. All are padded to 8 bytes.
struct RecordHeader {
    /// With the header.
    uint32_t bytes;
    RecordKind kind;
    uint8_t words;
    Api function;
};

struct BlobHeader {
    uint32_t tag;
    uint32_t bytes;
};

}  // namespace clpipe::trace
