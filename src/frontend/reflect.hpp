#pragma once

#include <memory>

#include "device/profile.hpp"
#include "frontend/program_source.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe {

/// Reads `source` as `device` would see it. Equal questions in one process share an answer.
std::shared_ptr<const ProgramInfo> reflect(const ProgramSource& source, const DeviceProfile& device);

/// Loads libclang ahead of need; any thread may call it. A failure waits for `reflect`.
void preload_libclang() noexcept;

}  // namespace clpipe
