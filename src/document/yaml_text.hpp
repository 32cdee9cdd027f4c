#pragma once

#include <vector>

#include "document/yaml_tree.hpp"

namespace clpipe {

// What clpipe reads from the YAML text itself. yaml-cpp tells where a node starts, but not where it ends or
// how it was written, and its errors name what the parser expected rather than the mistake.

/// The offset of the first character after any anchor and tag at `offset`.
uint32_t skip_properties(std::string_view text, uint32_t offset);
/// The offset of the first character at or after `offset` that is no blank and no comment.
uint32_t skip_blanks(std::string_view text, uint32_t offset);

/// Sets the style and the span of a scalar that is written at `offset`. Fails if a quote is never closed.
void place_scalar(YamlNode& node, const SourcePtr& source, uint32_t offset);

/// Joins what YAML split at a comma inside parentheses, as in `[min(a, b), c]`.
/// `children` are the items of a flow list, or the keys and values in turn of a flow mapping.
void rejoin_calls(std::vector<const YamlNode*>& children, bool is_mapping, YamlTree& tree);

/// Turns yaml-cpp's `message` about the place `at` into the mistake that most likely caused it.
/// `open_flow` is the innermost `[` or `{` that was still open, if any.
Diagnostic yaml_syntax_error(const std::string& message, const Span& at, const Span& open_flow);

}  // namespace clpipe
