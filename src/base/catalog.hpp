#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clpipe {

/// A section of docs/diagnostics, which is the one source for the manual and for `explain`.
struct CatalogEntry {
    /// A diagnostic code, or an OpenCL error such as "CL_INVALID_KERNEL_ARGS (-52)".
    std::string_view heading;
    std::string_view text;
};

const std::vector<CatalogEntry>& catalog();
std::vector<std::string> diagnostic_codes();

/// The entry for a code, or for an OpenCL error's number or name; null when there is none.
const CatalogEntry* find_in_catalog(std::string_view key);

}  // namespace clpipe
