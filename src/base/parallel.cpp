#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace clpipe {

unsigned core_count() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(uint64_t tasks, unsigned threads, const std::function<void(uint64_t)>& work) {
    std::atomic<uint64_t> next = 0;
    std::mutex mutex;
    std::exception_ptr problem;
    uint64_t problem_task = tasks;
    const auto drain = [&] {
        for (uint64_t task = next++; task < tasks; task = next++) {
            try {
                work(task);
            } catch (...) {
                next = tasks;
                const std::lock_guard lock(mutex);
                if (task < problem_task) problem = std::current_exception();
                problem_task = std::min(problem_task, task);
            }
        }
    };
    {
        std::vector<std::jthread> others;
        for (uint64_t i = 1; i < std::min<uint64_t>(threads, tasks); ++i) others.emplace_back(drain);
        drain();
    }
    if (problem) std::rethrow_exception(problem);
}

}  // namespace clpipe
