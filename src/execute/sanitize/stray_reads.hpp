#pragma once

#include <csignal>

namespace clpipe {

/// For each unused lane of a vector shuffle, as in `(float4)(v.xyz, 1)`, Oclgrind 21.10's check for
/// uninitialised values reads 4 GiB past its own tables and crashes. What it reads does not matter,
/// so while one of these exists, a read of an unmapped page gives zeros. Other faults stay fatal.
class StrayReadCushion {
public:
    StrayReadCushion();
    StrayReadCushion(const StrayReadCushion&) = delete;
    StrayReadCushion& operator=(const StrayReadCushion&) = delete;
    ~StrayReadCushion();

private:
    struct sigaction earlier_ {};
};

}  // namespace clpipe
