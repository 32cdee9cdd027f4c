#include "recorder/writer.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace clpipe::trace {
namespace {

TraceWriter* current_writer = nullptr;

TraceControl* map_control(const std::string& folder) {
    const int file = open((folder + "/" + control_file).c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    void* const start = mmap(nullptr, sizeof(TraceControl), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return start == MAP_FAILED ? nullptr : static_cast<TraceControl*>(start);
}

}  // namespace

NewRecord::NewRecord(RecordKind kind, std::span<const uint64_t> words, Api function) {
    const RecordHeader header{sizeof header, kind, static_cast<uint8_t>(words.size()), function};
    std::memcpy(extend(sizeof header), &header, sizeof header);
    std::copy_n(reinterpret_cast<const char*>(words.data()), words.size_bytes(), extend(words.size_bytes()));
}

char* NewRecord::extend(size_t bytes) {
    const size_t earlier = std::exchange(size_, size_ + bytes + -bytes % 8);
    if (size_ > small_.size() && large_.empty()) large_.assign(small_.data(), earlier);
    if (size_ > small_.size()) large_.resize(size_);
    char* const start = large_.empty() ? small_.data() : large_.data();
    std::memcpy(start + offsetof(RecordHeader, bytes), &size_, sizeof size_);
    return start + earlier;
}

void NewRecord::add(uint32_t tag, const void* start, size_t bytes) {
    const BlobHeader blob{tag, static_cast<uint32_t>(bytes)};
    std::memcpy(extend(sizeof blob), &blob, sizeof blob);
    std::copy_n(static_cast<const char*>(start), bytes, extend(bytes));
}

TraceWriter* TraceWriter::of_this_process() {
    [[maybe_unused]] static const bool started = [] {
        const char* folder = std::getenv(folder_variable);
        TraceControl* control = folder != nullptr ? map_control(folder) : nullptr;
        if (control == nullptr) return false;
        current_writer = new TraceWriter(folder, *control);
        pthread_atfork(nullptr, nullptr, [] {
            current_writer = new TraceWriter(current_writer->folder_, current_writer->control);
        });
        return true;
    }();
    return current_writer;
}

TraceWriter::TraceWriter(std::string folder, TraceControl& shared)
    : control(shared), folder_(std::move(folder)) {}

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

bool TraceWriter::map_tail() {
    const int file = open_to_grow(".tail", sizeof(Tail), sizeof(Tail));
    if (file < 0) return false;
    // Unless its blocks exist, a store to the mapping ends the program when the disk is full.
    int problem = EINTR;
    while (problem == EINTR) problem = posix_fallocate(file, 0, sizeof(Tail));
    void* const start =
        problem == 0 ? mmap(nullptr, sizeof(Tail), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    if (start == MAP_FAILED) stop(Stop::cannot_write, problem != 0 ? problem : errno);
    if (start != MAP_FAILED) tail_ = static_cast<Tail*>(start);
    close(file);
    return tail_ != nullptr;
}

bool TraceWriter::save_records(std::string_view records) {
    const auto* start = reinterpret_cast<const std::byte*>(records.data());
    if (!write_rows(".calls", tail_->saved, {&start, 1}, records.size())) return false;
    tail_->saved += records.size();
    return true;
}

void TraceWriter::append(const NewRecord& record) {
    if (!is_recording() || (tail_ == nullptr && !map_tail())) return;
    const std::string_view bytes = record.bytes();
    const auto held = [&] { return tail_->end - tail_->saved; };
    auto& room = tail_->records;
    if (held() + bytes.size() > room.size() && !save_records({room.data(), held()})) return;
    if (bytes.size() > room.size() && !save_records(bytes)) return;
    if (bytes.size() <= room.size()) std::memcpy(&room[held()], bytes.data(), bytes.size());
    tail_->end.store(tail_->end + bytes.size(), std::memory_order_release);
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
    std::memcpy(const_cast<char*>(record.bytes().data()) + sizeof(RecordHeader), &*site, sizeof *site);
    append(record);
    return calls_++;
}

bool TraceWriter::write_rows(const char* extension, uint64_t offset, std::span<const std::byte* const> rows,
                             uint64_t bytes) {
    const int file = open_to_grow(extension, rows.size() * bytes, offset + rows.size() * bytes);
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
