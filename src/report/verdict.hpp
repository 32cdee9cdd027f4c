#pragma once

#include <string>

#include "base/diagnostic.hpp"

namespace clpipe {

/// What `validate` found for one file on one device, over all of the file's cases.
struct Verdict {
    std::string file;
    std::string device;
    /// `ok`, `invalid`, or `skipped` when every case has a requirement that is false.
    ExitStatus status = ExitStatus::ok;
    /// The first such requirement, as written.
    std::string unmet;
    Diagnostics diagnostics;
};

}  // namespace clpipe
