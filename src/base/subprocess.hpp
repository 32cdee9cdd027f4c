#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace clpipe {

struct ToolRun {
    /// An error number, if it could not be started.
    int start_error = 0;
    bool succeeded = false;
    /// Standard output and error together.
    std::string output;
};

/// Runs a tool of the system in `folder` and waits for it. Its messages are in English, so that they can be
/// read.
ToolRun run_tool(std::vector<std::string> words, const Path& folder = ".");

/// As `exec` takes them, with a null pointer at the end.
std::vector<char*> pointers_to(std::vector<std::string>& words);

/// "exit status 1" or "signal 11 (Segmentation fault)"
std::string ending_text(int wait_status);

}  // namespace clpipe
