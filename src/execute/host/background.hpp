#pragma once

// File work that goes on beside the device: the threads for it, the bound on its memory, and the
// commands that wait for it.

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "execute/run.hpp"

namespace clpipe {

/// Threads for decoding and encoding files, started as needed and at most one for each core. Jobs
/// start in order, so one may wait for an earlier one.
class FileThreads {
public:
    FileThreads() = default;
    FileThreads(const FileThreads&) = delete;
    FileThreads& operator=(const FileThreads&) = delete;
    /// Drops the jobs that have not started.
    ~FileThreads();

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
    /// A file up to this size may be held whole, so that another thread can decode or encode it.
    static constexpr uint64_t largest_file = 64 << 20;

    void add(uint64_t bytes);
    void remove(uint64_t bytes);
    bool is_exceeded() const;

private:
    size_t files_ = 0;
    uint64_t bytes_ = 0;
};

bool is_ready(const std::shared_future<void>& job);

/// Whether to hold a file with `bytes` of data whole in host memory, so that another thread can read or
/// write it while the device goes on. Larger ones are streamed.
bool suits_a_thread(const DataFile& file, uint64_t bytes);

/// Commands that wait, in order, behind a fill whose file is still being decoded. The walk runs on
/// meanwhile and so reaches the next files, which is what decodes a loop's frames in parallel.
class Backlog {
public:
    struct Entry {
        StepPass origin;
        std::function<void(const StepPass&)> perform;
        /// For a fill that is loaded ahead: the job, and the host memory that it takes.
        std::shared_future<void> loaded;
        uint64_t bytes = 0;
    };

    bool is_empty() const { return entries_.empty(); }
    /// Also performs the entries that are ready, and more if too many wait.
    void add(Entry entry);
    void drain();

private:
    void perform_oldest();

    std::deque<Entry> entries_;
    HostBudget budget_;
};

}  // namespace clpipe
