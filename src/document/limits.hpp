#pragma once

#include <cstdint>
#include <string_view>

#include "base/source.hpp"

namespace clpipe {

constexpr uint64_t max_document_bytes = uint64_t{20} << 20;
/// Keys and values, and the bytes of their text. An alias counts as all that it stands for.
constexpr uint64_t max_document_values = 2'500'000;
constexpr uint64_t max_expanded_bytes = 2 * max_document_bytes;
constexpr uint64_t max_mapping_keys = 200'000;
constexpr uint32_t max_document_depth = 100;
/// Of all expressions together.
constexpr uint64_t max_document_terms = 2'500'000;
constexpr uint64_t max_cases = 10'000;
constexpr size_t max_document_errors = 1000;

/// Ends the reading of a document. It is no `Failure`, so that nothing recovers from it and reads on.
struct LimitPassed {
    Span span;
    /// Completes "the pipeline has more than the limit of 100 ...".
    std::string_view what;
    uint64_t limit = 0;
    std::string_view advice;
};

}  // namespace clpipe
