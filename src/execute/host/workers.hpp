#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace clpipe {

/// Threads for decoding and encoding files, started as needed and at most one for each core. Jobs
/// start in order, so one may wait for an earlier one.
class Workers {
public:
    Workers() = default;
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    /// Drops the jobs that have not started.
    ~Workers();

    /// What `job` holds is released as soon as it has run.
    std::shared_future<void> submit(std::function<void()> job);

private:
    struct Job {
        std::function<void()> work;
        std::promise<void> done;
    };

    void serve();

    std::mutex mutex_;
    std::condition_variable wake_;
    std::deque<Job> jobs_;
    size_t idle_ = 0;
    bool stopping_ = false;
    std::vector<std::jthread> threads_;
};

/// Bounds the files that are in host memory at once, in one direction.
class HostBudget {
public:
    /// A file up to this size may be held whole, so that a worker can decode or encode it.
    static constexpr uint64_t largest_file = 64 << 20;

    void add(uint64_t bytes);
    void remove(uint64_t bytes);
    bool is_exceeded() const;

private:
    size_t files_ = 0;
    uint64_t bytes_ = 0;
};

bool is_ready(const std::shared_future<void>& job);

}  // namespace clpipe
