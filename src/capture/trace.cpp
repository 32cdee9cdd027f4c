#include "capture/trace.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "formats/formats.hpp"

namespace clpipe::capture {
namespace {

/// Empty for a file that the recorder had no need or no room to write.
std::string_view mapped(const Path& path, WholeTrace& whole) {
    if (!exists(path) || file_size(path) == 0) return {};
    const InputFile file({path});
    return {reinterpret_cast<const char*>(whole.mappings.emplace_back(file.map()).get()), file.size()};
}

/// `first_site` is the number that the process's first site has in the whole trace.
void read_records(std::string_view records, std::string_view data, size_t first_site, WholeTrace& whole) {
    using trace::RecordKind;
    ProcessTrace& process = whole.processes.back();
    while (!records.empty()) {
        const auto* header = reinterpret_cast<const trace::RecordHeader*>(records.data());
        records.remove_prefix(header->bytes);
        const RecordView record(header);
        const std::span<const uint64_t> words = record.words();
        switch (record.kind()) {
            case RecordKind::start: continue;
            case RecordKind::site: whole.sites.push_back({record}); continue;
            case RecordKind::kernel: process.calls.at(words[1]).new_kernels.push_back(record); continue;
            case RecordKind::data:
                if (words[3] + words[4] <= data.size())
                    process.calls.at(words[0]).saved.push_back(
                        {trace::DataRole(words[1]), words[2], data.substr(words[3], words[4])});
                continue;
            case RecordKind::enter:
                process.calls.push_back({.enter = record, .site = SiteId(first_site + words[0])});
                break;
            case RecordKind::leave: process.calls.at(words[0]).leave = record; break;
            case RecordKind::device:
            case RecordKind::completed: break;
        }
        process.moments.push_back(record);
    }
}

}  // namespace

std::optional<std::string_view> RecordView::blob(uint32_t tag) const {
    if (header_ == nullptr) return std::nullopt;
    const char* const end = reinterpret_cast<const char*>(header_) + header_->bytes;
    for (const char* at = reinterpret_cast<const char*>(words().data() + words().size()); at < end;) {
        const auto* blob = reinterpret_cast<const trace::BlobHeader*>(at);
        at += sizeof *blob;
        if (blob->tag == tag) return std::string_view(at, blob->bytes);
        at += round_up(blob->bytes, 8);
    }
    return std::nullopt;
}

std::optional<size_t> TracedCall::index_of(char letter) const {
    const size_t index = signature().arguments.find(letter);
    return index != std::string_view::npos ? std::optional(index) : std::nullopt;
}

std::optional<std::string_view> TracedCall::moved() const {
    const auto found = std::ranges::find(saved, trace::DataRole::moved, &SavedBytes::role);
    return found != saved.end() ? std::optional(found->bytes) : std::nullopt;
}

WholeTrace read_trace(const Path& folder, uint32_t processes) {
    WholeTrace whole;
    for (uint32_t i = 0; i < processes; ++i) {
        const auto file = [&](const char* extension) {
            return mapped(folder / fmt::format("{}.{}", i, extension), whole);
        };
        const std::string_view latest = file("tail");
        if (latest.size() != sizeof(trace::Tail)) continue;
        const auto& tail = *reinterpret_cast<const trace::Tail*>(latest.data());
        const uint64_t saved = tail.saved;
        const uint64_t held = std::max<uint64_t>(tail.end, saved) - saved;
        const std::string_view data = file("data");
        const size_t first_site = whole.sites.size();
        whole.processes.emplace_back();
        read_records(file("calls").substr(0, saved), data, first_site, whole);
        read_records({tail.records.data(), held}, data, first_site, whole);
    }
    return whole;
}

}  // namespace clpipe::capture
