#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace clpipe {

/// A digest of `parts` that can name a file.
std::string cache_key(const std::vector<std::string_view>& parts);

/// Answers that take long to get, one to a file. Any number of processes may share the folder.
/// It never fails: an entry that is damaged or cannot be written is only a miss.
class DiskCache {
public:
    static constexpr uint64_t default_capacity = 256 << 20;

    /// An empty `folder` turns the cache off.
    explicit DiskCache(Path folder, uint64_t capacity = default_capacity);

    bool is_on() const { return !folder_.empty(); }
    std::optional<std::string> find(const std::string& key) const;
    void store(const std::string& key, std::string_view content) const;

private:
    void evict_oldest() const;

    Path folder_;
    uint64_t capacity_;
};

}  // namespace clpipe
