#pragma once

#include <map>

#include "opencl/run.hpp"

namespace clpipe {

/// The files around an `expect` with a golden.
class Goldens {
public:
    explicit Goldens(Run& run) : run_(run) {}

    /// Null when the file does not exist.
    std::shared_ptr<const DataSource> open(const Expect& expect) const;
    /// Writes `got` where the caller of the run can accept it as the new golden.
    void stage(const Expect& expect, const HostArray& got);
    /// Saves the actual data and a heat map of the error, and names them in `mismatch`.
    void save_evidence(const Expect& expect, const HostArray& got, const DataSource& wanted,
                       Diagnostic& mismatch);

private:
    bool differs(const Expect& expect, const HostArray& got) const;
    void save_as(const Expect& expect, const HostArray& got, const Path& path) const;

    Run& run_;
    /// Indices into `RunRecord::goldens`.
    std::map<Path, size_t> staged_;
};

Diagnostic missing_golden(const DataFile& golden);

}  // namespace clpipe
