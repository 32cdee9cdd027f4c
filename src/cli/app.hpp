#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.hpp"

namespace clpipe {

/// Does what the arguments after the program's name ask for.
ExitStatus run_command_line(const std::vector<std::string>& arguments);

}  // namespace clpipe
