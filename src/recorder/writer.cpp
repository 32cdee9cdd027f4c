#include "recorder/writer.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace clpipe::trace {
namespace {

constexpr uint64_t window_bytes = 256 << 10;

TraceWriter* current_writer = nullptr;

Control* map_control(const std::string& folder) {
    const int file = open((folder + "/" + control_file).c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    void* const start = mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return start == MAP_FAILED ? nullptr : static_cast<Control*>(start);
}

}  // namespace

NewRecord::NewRecord(RecordKind kind, std::span<const uint64_t> words, Api function)
    : header_{0, kind, static_cast<uint8_t>(words.size()), function} {
    body_.reserve(192);
    body_.append(reinterpret_cast<const char*>(words.data()), words.size_bytes());
}

void NewRecord::add(uint32_t tag, const void* start, size_t bytes) {
    const BlobHeader blob{tag, static_cast<uint32_t>(bytes)};
    body_.append(reinterpret_cast<const char*>(&blob), sizeof blob);
    body_.append(static_cast<const char*>(start), bytes).append(-bytes % 8, '\0');
}

TraceWriter* TraceWriter::of_this_process() {
    [[maybe_unused]] static const bool started = [] {
        const char* folder = std::getenv(folder_variable);
        Control* control = folder != nullptr ? map_control(folder) : nullptr;
        if (control == nullptr) return false;
        current_writer = new TraceWriter(folder, *control);
        pthread_atfork(nullptr, nullptr, [] {
            current_writer = new TraceWriter(current_writer->folder_, current_writer->control);
        });
        return true;
    }();
    return current_writer;
}

TraceWriter::TraceWriter(std::string folder, Control& shared) : control(shared), folder_(std::move(folder)) {}

void TraceWriter::stop(Stop reason, int error_number) {
    Stop earlier = Stop::not_yet;
    if (control.stop.compare_exchange_strong(earlier, reason)) control.error_number = error_number;
}

// No descriptor is kept open: a program may close all of them, and give the numbers to files of its own.
int TraceWriter::open_to_grow(const char* extension, uint64_t bytes, uint64_t end) {
    if (control.bytes.fetch_add(bytes) + bytes > control.most_bytes) stop(Stop::size_limit);
    // Past this limit, a write would end the program with a signal.
    rlimit largest{};
    if (getrlimit(RLIMIT_FSIZE, &largest) == 0 && end > largest.rlim_cur) stop(Stop::cannot_write, EFBIG);
    if (!is_recording()) return -1;
    std::call_once(numbering_, [this] { number_ = control.processes++; });
    const std::string path = folder_ + "/" + std::to_string(number_) + extension;
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) stop(Stop::cannot_write, errno);
    return file;
}

bool TraceWriter::open_window(uint64_t bytes) {
    const uint64_t size = (bytes / window_bytes + 1) * window_bytes;
    const int file = open_to_grow(".calls", size, calls_end_ + size);
    if (file < 0) return false;
    // Unless its blocks exist, a store to the mapping ends the program when the disk is full.
    int problem = EINTR;
    while (problem == EINTR) problem = posix_fallocate(file, calls_end_, size);
    void* start = MAP_FAILED;
    if (problem == 0) start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, calls_end_);
    if (start == MAP_FAILED) stop(Stop::cannot_write, problem != 0 ? problem : errno);
    close(file);
    if (start == MAP_FAILED) return false;
    if (window_used_ < window_.size()) {
        const RecordHeader rest{
            static_cast<uint32_t>(window_.size() - window_used_), RecordKind::padding, 0, {}};
        std::memcpy(&window_[window_used_], &rest, sizeof rest);
    }
    if (!window_.empty()) munmap(window_.data(), window_.size());
    window_ = {static_cast<std::byte*>(start), size};
    window_used_ = 0;
    calls_end_ += size;
    return true;
}

void TraceWriter::append(const NewRecord& record) {
    const uint32_t bytes = sizeof(RecordHeader) + record.body_.size();
    if (!is_recording() || (window_used_ + bytes > window_.size() && !open_window(bytes))) return;
    auto* const header = reinterpret_cast<RecordHeader*>(&window_[window_used_]);
    *header = record.header_;
    std::memcpy(header + 1, record.body_.data(), record.body_.size());
    std::atomic_ref(header->bytes).store(bytes, std::memory_order_release);
    window_used_ += bytes;
}

void TraceWriter::write(const NewRecord& record) {
    const std::lock_guard lock(mutex_);
    append(record);
}

uint64_t TraceWriter::write_call(NewRecord& record) {
    const void* const depth = __builtin_frame_address(0);
    std::unique_lock lock(mutex_);
    std::optional<uint64_t> site = sites_.find(depth);
    if (!site) {
        // This takes the dynamic linker's lock, which a thread that waits for ours may hold.
        lock.unlock();
        const CallStack stack = walk_stack(depth);
        std::vector<uint64_t> addresses;
        for (const CallStack::Caller& caller : stack.callers) addresses.push_back(caller.address);
        NewRecord callers(RecordKind::site, addresses);
        for (uint32_t i = 0; i < addresses.size(); ++i) callers.add(i, stack.callers[i].file);
        lock.lock();
        append(callers);
        site = sites_.add(depth, stack);
    }
    std::memcpy(record.body_.data(), &*site, sizeof *site);
    append(record);
    return calls_++;
}

bool TraceWriter::write_data(uint64_t offset, std::span<const std::byte* const> rows, uint64_t bytes) {
    const int file = open_to_grow(".data", rows.size() * bytes, offset + rows.size() * bytes);
    if (file < 0) return false;
    int problem = 0;
    for (const std::byte* row : rows) {
        for (uint64_t done = 0; done < bytes && problem == 0;) {
            const ssize_t count = pwrite(file, row + done, bytes - done, offset + done);
            if (count >= 0) done += count;
            if (count < 0 && errno != EINTR) problem = errno;
        }
        offset += bytes;
    }
    close(file);
    if (problem != 0 && problem != EFAULT) stop(Stop::cannot_write, problem);
    return problem == 0;
}

}  // namespace clpipe::trace
