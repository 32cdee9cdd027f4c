#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/files.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace clpipe::capture {

struct SourceLine {
    Path file;
    uint32_t line = 0;
};

/// The symbols and the line tables of one program or library. The only user of libdw.
class DebugInfo {
public:
    /// A file that is gone gives no answers.
    explicit DebugInfo(const Path& binary);

    /// The line of `address`, and then that of each call through which its function was inlined.
    std::vector<SourceLine> lines_at(uint64_t address) const;
    /// Without its parameters; empty if no symbol covers the address.
    std::string function_at(uint64_t address) const;

private:
    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    Dwfl_Module* module_ = nullptr;
};

}  // namespace clpipe::capture
