#include "execute/host/background.hpp"

#include <utility>

#include "base/parallel.hpp"

namespace clpipe {

FileThreads::~FileThreads() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_.notify_all();
}

std::shared_future<void> FileThreads::submit(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({std::move(job)});
    if (jobs_.size() > idle_ && threads_.size() < core_count()) threads_.emplace_back([this] { serve(); });
    wake_.notify_one();
    return jobs_.back().done.get_future();
}

void FileThreads::serve() {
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

bool suits_a_thread(const DataFile& file, uint64_t bytes) {
    // Plain bytes stream about as fast as memory is copied, so only small files gain.
    constexpr uint64_t largest_plain_file = 8 << 20;
    const FileFormat format = format_of(file);
    const bool is_encoded = is_picture(format) || is_table(format);
    return bytes <= (is_encoded ? HostBudget::largest_file : largest_plain_file);
}

void Backlog::add(Entry entry) {
    constexpr size_t most_entries = 4096;
    if (entry.loaded.valid()) budget_.add(entry.bytes);
    entries_.push_back(std::move(entry));
    while (!entries_.empty()) {
        const std::shared_future<void>& loaded = entries_.front().loaded;
        const bool is_full = budget_.is_exceeded() || entries_.size() > most_entries;
        if (!is_full && loaded.valid() && !is_ready(loaded)) return;
        perform_oldest();
    }
}

void Backlog::drain() {
    while (!entries_.empty()) perform_oldest();
}

void Backlog::perform_oldest() {
    const Entry oldest = std::move(entries_.front());
    entries_.pop_front();
    try {
        if (oldest.loaded.valid()) {
            oldest.loaded.get();
            budget_.remove(oldest.bytes);
        }
        oldest.perform(oldest.origin);
    } catch (...) {
        entries_.clear();
        end_run_at(oldest.origin);
    }
}

}  // namespace clpipe
