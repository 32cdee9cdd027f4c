#pragma once

#include <cstdint>
#include <functional>

namespace clpipe {

/// The cores that this process may use.
unsigned core_count();

/// Calls `work(task)` for each task below `tasks`, on up to `threads` threads, the caller among them.
/// If some throw, the exception of the lowest task is rethrown, so errors do not depend on timing.
void parallel_for(uint64_t tasks, unsigned threads, const std::function<void(uint64_t)>& work);

}  // namespace clpipe
