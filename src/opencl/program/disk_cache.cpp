#include "opencl/program/disk_cache.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "base/diagnostic.hpp"

namespace clpipe {
namespace {

std::string digest_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// An entry's first line. Drivers crash on damaged binaries, so they must never see one.
std::string entry_header(const std::string& key, std::string_view content) {
    return fmt::format("clpipe-cache 1 {}\n", cache_key({key, content}));
}

}  // namespace

std::string cache_key(const std::vector<std::string_view>& parts) {
    std::string digests;
    for (const std::string_view part : parts) digests += digest_of(part);
    return digest_of(digests);
}

DiskCache::DiskCache(Path folder, uint64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

std::optional<std::string> DiskCache::find(const std::string& key) const {
    std::string entry;
    if (!is_on() || !Diagnostics().attempt([&] { entry = read_file(folder_ / key, {}, capacity_); })) {
        return std::nullopt;
    }
    const size_t start = entry.find('\n') + 1;
    std::string content = entry.substr(start);
    if (entry.substr(0, start) != entry_header(key, content)) return std::nullopt;
    std::error_code ignored;
    last_write_time(folder_ / key, std::filesystem::file_time_type::clock::now(), ignored);
    return content;
}

void DiskCache::store(const std::string& key, std::string_view content) const {
    if (!is_on()) return;
    Diagnostics().attempt([&] { write_file(folder_ / key, entry_header(key, content).append(content)); });
    evict_oldest();
}

void DiskCache::evict_oldest() const {
    struct Entry {
        std::filesystem::file_time_type used;
        uint64_t bytes;
        Path path;
    };
    std::vector<Entry> entries;
    std::error_code problem;
    for (std::filesystem::directory_iterator file(folder_, problem), end; file != end;
         file.increment(problem)) {
        Entry entry{file->last_write_time(problem), file->file_size(problem), file->path()};
        if (!problem) entries.push_back(std::move(entry));
    }
    std::ranges::sort(entries, std::greater(), &Entry::used);
    uint64_t kept = 0;
    for (const Entry& entry : entries) {
        kept += entry.bytes;
        if (kept > capacity_) std::filesystem::remove(entry.path, problem);
    }
}

}  // namespace clpipe
