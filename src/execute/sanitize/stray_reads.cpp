#include "execute/sanitize/stray_reads.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace clpipe {
namespace {

void map_zeros_at_fault(int number, siginfo_t* fault, void* /*context*/) {
    constexpr uintptr_t lowest_stray = uintptr_t{1} << 32;
    const auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
    void* page = static_cast<char*>(fault->si_addr) - address % getpagesize();
    if (fault->si_code == SEGV_MAPERR && address >= lowest_stray) {
        // EEXIST means that another thread was first.
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
        const int earlier_error = errno;
        const bool mapped = mmap(page, 1, PROT_READ, flags, -1, 0) == page || errno == EEXIST;
        errno = earlier_error;
        if (mapped) return;
    }
    std::signal(number, SIG_DFL);
    std::raise(number);
}

}  // namespace

StrayReadCushion::StrayReadCushion() {
    struct sigaction action {};
    action.sa_sigaction = map_zeros_at_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &earlier_);
}

StrayReadCushion::~StrayReadCushion() {
    sigaction(SIGSEGV, &earlier_, nullptr);
}

}  // namespace clpipe
