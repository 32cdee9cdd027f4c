#include "commands/test/select.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <charconv>

#include "base/words.hpp"

namespace clpipe {
namespace {

/// 0 for anything but a number.
uint32_t shard_number(std::string_view text) {
    uint32_t number = 0;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, number).ptr == end ? number : 0;
}

bool matches_filter(const TestCase& test, const std::string& filter) {
    return test.portable_id.find(filter) != std::string::npos || test.id().starts_with(filter) ||
           fnmatch(("*" + filter + "*").c_str(), test.portable_id.c_str(), 0) == 0;
}

}  // namespace

Shard parse_shard(const std::string& text) {
    const std::vector<std::string_view> parts = split(text, '/');
    const Shard shard{shard_number(parts.front()), shard_number(parts.back())};
    if (parts.size() != 2 || shard.index == 0 || shard.index > shard.count) {
        fail(error("bad-option", {}, fmt::format("--shard takes I/N with I from 1 to N, not '{}'", text))
                 .help("three machines would take --shard 1/3, --shard 2/3 and --shard 3/3"));
    }
    return shard;
}

void keep_matching(std::vector<TestCase>& cases, const std::vector<std::string>& filters) {
    if (filters.empty()) return;
    std::erase_if(cases, [&](const TestCase& test) {
        const auto matches = [&](const std::string& filter) { return matches_filter(test, filter); };
        return !test.is_malformed() && std::none_of(filters.begin(), filters.end(), matches);
    });
}

void keep_shard(std::vector<TestCase>& cases, Shard shard) {
    std::vector<std::pair<uint64_t, size_t>> ranking;
    for (size_t i = 0; i < cases.size(); ++i) {
        const std::string& id = cases[i].portable_id;
        ranking.emplace_back(XXH64(id.data(), id.size(), 0), i);
    }
    std::sort(ranking.begin(), ranking.end());
    std::vector<size_t> shard_of(cases.size());
    const size_t used = std::min(shard.count, cases.size());
    for (size_t rank = 0; rank < ranking.size(); ++rank) {
        shard_of[ranking[rank].second] = rank * used / ranking.size() + 1;
    }
    std::vector<TestCase> kept;
    for (size_t i = 0; i < cases.size(); ++i) {
        if (shard_of[i] == shard.index) kept.push_back(std::move(cases[i]));
    }
    cases = std::move(kept);
}

}  // namespace clpipe
