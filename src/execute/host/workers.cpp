#include "execute/host/workers.hpp"

#include <utility>

#include "base/parallel.hpp"

namespace clpipe {

Workers::~Workers() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_.notify_all();
}

std::shared_future<void> Workers::submit(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({std::move(job)});
    if (jobs_.size() > idle_ && threads_.size() < core_count()) threads_.emplace_back([this] { serve(); });
    wake_.notify_one();
    return jobs_.back().done.get_future();
}

void Workers::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        ++idle_;
        wake_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
        --idle_;
        if (stopping_) return;
        Job job = std::move(jobs_.front());
        jobs_.pop_front();
        lock.unlock();
        try {
            std::exchange(job.work, nullptr)();
            job.done.set_value();
        } catch (...) {
            job.done.set_exception(std::current_exception());
        }
        lock.lock();
    }
}

void HostBudget::add(uint64_t bytes) {
    ++files_;
    bytes_ += bytes;
}

void HostBudget::remove(uint64_t bytes) {
    --files_;
    bytes_ -= bytes;
}

bool HostBudget::is_exceeded() const {
    static const size_t most_files = core_count() + 2;
    return files_ > most_files || bytes_ > 4 * largest_file;
}

bool is_ready(const std::shared_future<void>& job) {
    return job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace clpipe
