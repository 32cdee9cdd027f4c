#pragma once

#include <vector>

#include "document/yaml_tree.hpp"

namespace clpipe {

/// Pairs keys with values and merges `<<`. A repeated key, or one that is no word, is reported and left out.
std::vector<YamlEntry> mapping_entries(const std::vector<const YamlNode*>& children,
                                       Diagnostics& diagnostics);

}  // namespace clpipe
