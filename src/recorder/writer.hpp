#pragma once

#include <cstddef>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "recorder/call_sites.hpp"
#include "recorder/records.hpp"

namespace clpipe::trace {

/// One record while it is put together.
class NewRecord {
public:
    NewRecord(RecordKind kind, std::span<const uint64_t> words, Api function = {});
    NewRecord(RecordKind kind, std::initializer_list<uint64_t> words)
        : NewRecord(kind, std::span(words.begin(), words.size())) {}

    void add(uint32_t tag, const void* start, size_t bytes);
    void add(uint32_t tag, std::string_view text) { add(tag, text.data(), text.size()); }

private:
    friend class TraceWriter;

    char* extend(size_t bytes);
    std::string_view bytes() const { return {large_.empty() ? small_.data() : large_.data(), size_}; }

    /// Nearly all fit in here, which saves an allocation.
    alignas(uint64_t) std::array<char, 256> small_;
    std::string large_;
    uint32_t size_ = 0;
};

/// The files of this process. Any thread may use it. When it cannot write, it ends the recording for all
/// processes, and the program goes on.
class TraceWriter {
public:
    /// Null when clpipe did not start this program. It is never destroyed, since other threads and exit
    /// handlers may still make calls. A forked child gets a new one.
    static TraceWriter* of_this_process();

    TraceWriter(std::string folder, TraceControl& shared);

    TraceControl& control;

    bool is_recording() const { return control.stop.load(std::memory_order_relaxed) == Stop::not_yet; }
    void stop(Stop reason, int error_number = 0);

    void write(const NewRecord& record);
    /// Fills in the site of an `enter` record, and gives the call's number.
    uint64_t write_call(NewRecord& record);

    /// Sets aside an aligned stretch of the data file. What is left unwritten reads as zeros.
    uint64_t reserve_data(uint64_t bytes) { return data_end_.fetch_add(bytes + -bytes % 8); }
    /// Writes `rows` of `bytes` each. False also if the program has given a bad address.
    bool write_data(uint64_t offset, std::span<const std::byte* const> rows, uint64_t bytes) {
        return write_rows(".data", offset, rows, bytes);
    }

private:
    void append(const NewRecord& record);
    bool map_tail();
    bool save_records(std::string_view records);
    bool write_rows(const char* extension, uint64_t offset, std::span<const std::byte* const> rows,
                    uint64_t bytes);
    /// Charges `bytes` to the limit, and opens the file so that it can grow to `end`; else gives -1.
    int open_to_grow(const char* extension, uint64_t bytes, uint64_t end);

    std::string folder_;
    std::once_flag numbering_;
    uint32_t number_ = 0;
    std::atomic<uint64_t> data_end_ = 0;

    std::mutex mutex_;
    CallSites sites_;
    uint64_t calls_ = 0;
    Tail* tail_ = nullptr;
};

}  // namespace clpipe::trace
