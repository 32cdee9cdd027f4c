#pragma once

#include <string>

namespace clpipe {

/// Whether YAML `text` is for another tool, such as a CI service. It looks at keys without parsing,
/// so that a pipeline with a syntax error is still taken for one. In doubt it says no.
bool is_foreign_yaml(std::string text);

}  // namespace clpipe
