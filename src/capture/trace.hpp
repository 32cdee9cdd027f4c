#pragma once

#include <cstring>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/id.hpp"
#include "recorder/records.hpp"

namespace clpipe::capture {

using trace::Api;

/// A stack of callers. It indexes `WholeTrace::sites`.
using SiteId = Id<struct RecordedSite>;

/// A record in a mapped file. The default one has no blobs.
class RecordView {
public:
    RecordView() = default;
    explicit RecordView(const trace::RecordHeader* header) : header_(header) {}

    explicit operator bool() const { return header_ != nullptr; }
    trace::RecordKind kind() const { return header_->kind; }
    Api function() const { return header_->function; }
    std::span<const uint64_t> words() const {
        return {reinterpret_cast<const uint64_t*>(header_ + 1), header_->words};
    }
    std::optional<std::string_view> blob(uint32_t tag) const;
    /// Empty without that blob.
    std::string text(uint32_t tag) const { return std::string(blob(tag).value_or("")); }
    template <typename Item>
    std::span<const Item> items(uint32_t tag) const {
        const std::string_view bytes = blob(tag).value_or("");
        return {reinterpret_cast<const Item*>(bytes.empty() ? nullptr : bytes.data()),
                bytes.size() / sizeof(Item)};
    }

private:
    const trace::RecordHeader* header_ = nullptr;
};

struct SavedBytes {
    trace::DataRole role = trace::DataRole::moved;
    uint64_t memory = 0;
    std::string_view bytes;
};

struct TracedCall {
    RecordView enter;
    /// Absent if the call never returned.
    RecordView leave;
    SiteId site;
    std::vector<RecordView> new_kernels;
    std::vector<SavedBytes> saved;

    Api function() const { return enter.function(); }
    const trace::ApiSignature& signature() const { return signature_of(function()); }
    bool is_named(std::string_view start) const { return signature().name.starts_with(start); }
    uint64_t operator[](size_t argument) const { return enter.words()[argument + 1]; }
    /// The index of the first argument with that letter.
    std::optional<size_t> index_of(char letter) const;
    int32_t status() const { return leave ? static_cast<int32_t>(leave.words()[1]) : 0; }
    bool succeeded() const { return leave && status() == 0; }
    uint64_t result() const { return leave.words()[2]; }
    uint64_t event() const { return leave.words()[3]; }
    /// Of a query that has failed for lack of room; else 0.
    uint64_t needed_bytes() const { return signature().is_query ? leave.words()[3] : 0; }
    /// What a transfer has moved, if that was recorded.
    std::optional<std::string_view> moved() const;
};

struct ProcessTrace {
    /// Its `enter`, `leave`, `completed` and `device` records, in order.
    std::vector<RecordView> moments;
    std::deque<TracedCall> calls;
};

struct RecordedSite {
    RecordView callers;
};

/// Everything in here points into the mapped files.
struct WholeTrace {
    std::vector<ProcessTrace> processes;
    std::vector<RecordedSite> sites;
    std::vector<std::shared_ptr<const std::byte>> mappings;
};

WholeTrace read_trace(const Path& folder, uint32_t processes);

}  // namespace clpipe::capture
