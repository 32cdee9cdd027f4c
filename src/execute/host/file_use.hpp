#pragma once

#include <vector>

#include "pipeline/command.hpp"

namespace clpipe {

/// The files that `spec` reads, its fields' included.
std::vector<DataFile> files_of(const DataSpec& spec, const Path& folder, Frame& frame);

/// Where the expected data goes, be it `equals` or a golden.
DataTarget expected_target(const Expect& expect, const Pipeline& pipeline);

/// Whether to hold a file of `bytes` of data whole in host memory, so that a worker can read or write
/// it while the device goes on. Larger ones are streamed.
bool suits_a_worker(const DataFile& file, uint64_t bytes);

}  // namespace clpipe
