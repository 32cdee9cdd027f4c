#include "formats/binary_output.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstring>

namespace clpipe {
namespace {

constexpr uint64_t least_mapped_bytes = 256 << 10;

}  // namespace

BinaryOutput::BinaryOutput(const DataFile& file) : file_(file.path, file.span) {
    struct statfs system {};
    is_in_memory_ = fstatfs(file_.descriptor(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

void BinaryOutput::begin_part(uint64_t bytes) {
    part_ = {part_.end, part_.end + bytes};
    is_mappable_ = is_in_memory_ && bytes > least_mapped_bytes &&
                   ftruncate(file_.descriptor(), static_cast<off_t>(part_.end)) == 0;
}

// Linux lets one pwrite at a time into a file. A mapping costs about twice the processor time but
// has no such lock, so on a RAM disk it is used by the threads that would otherwise wait.
void BinaryOutput::write(uint64_t offset, std::span<const std::byte> bytes) const {
    const std::unique_lock turn(writing_, std::try_to_lock);
    const bool maps = !turn.owns_lock() && is_mappable_ && bytes.size() >= least_mapped_bytes;
    if (!maps || !write_through_mapping(part_.begin + offset, bytes))
        file_.write_at(part_.begin + offset, bytes);
}

bool BinaryOutput::write_through_mapping(uint64_t position, std::span<const std::byte> bytes) const {
    const uint64_t lead = position % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    const size_t length = lead + bytes.size();
    void* const pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(),
                             static_cast<off_t>(position - lead));
    if (pages == MAP_FAILED) return false;
    // On a full disk this fails, where touching the pages would raise SIGBUS.
    const bool has_room = madvise(pages, length, MADV_POPULATE_WRITE) == 0;
    if (has_room) std::memcpy(static_cast<std::byte*>(pages) + lead, bytes.data(), bytes.size());
    munmap(pages, length);
    return has_room;
}

void BinaryOutput::commit(std::string_view header) {
    file_.write_at(0, std::as_bytes(std::span(header)));
    file_.commit();
}

}  // namespace clpipe
