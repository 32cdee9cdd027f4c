#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.hpp"

// The command line: a file for each subcommand that defines its options, and the completions and the man
// page, which are written from those definitions. It is the only user of CLI11.

namespace clpipe {

/// Does what the arguments after the program's name ask for.
ExitStatus run_command_line(const std::vector<std::string>& arguments);

}  // namespace clpipe
