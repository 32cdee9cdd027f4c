#pragma once

#include <memory>

#include "device/profile.hpp"
#include "frontend/program_source.hpp"
#include "kernel/kernel_info.hpp"

// This folder reads OpenCL C. `source/` joins a program's defines, files and includes into the one text
// that every compiler gets (program_source.hpp), and maps places in it back to what the user wrote.
// `clang/` parses that text with libclang as one device would, and decides what of the result can be
// trusted. `lower/` turns each kernel into the kernel IR. No other folder sees a type of clang's.

namespace clpipe {

/// Reads `source` as `device` would see it. Equal questions in one process share an answer.
std::shared_ptr<const ProgramInfo> reflect(const ProgramSource& source, const DeviceProfile& device,
                                           bool with_leeways = false);

/// Loads libclang ahead of need; any thread may call it. A failure waits for `reflect`.
void preload_libclang() noexcept;

}  // namespace clpipe
