#pragma once

#include <string>
#include <vector>

#include "commands/test/discover.hpp"

namespace clpipe {

/// Part `index` of `count`, counting from 1.
struct Shard {
    size_t index = 1;
    size_t count = 1;
};

/// Reads "I/N". Fails with `bad-option`.
Shard parse_shard(const std::string& text);

/// Keeps the cases that match any of `filters`, and malformed files, whose cases are not known.
void keep_matching(std::vector<TestCase>& cases, const std::vector<std::string>& filters);

/// Keeps one of `count` parts that differ in size by at most one case. The parts follow a hash of
/// each id, so they are the same on every machine, and a new case moves at most one other per part.
void keep_shard(std::vector<TestCase>& cases, Shard shard);

}  // namespace clpipe
