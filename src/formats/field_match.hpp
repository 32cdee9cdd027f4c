#pragma once

#include <string>
#include <vector>

#include "types/type.hpp"

namespace clpipe {

/// A scalar of one type and the scalar of another type that it becomes.
struct Move {
    Member from;
    Member to;
};

/// A move for each scalar of `to`. Fields match by name, and those that `to` lacks are passed over.
/// Plain numbers match by position. `source` is what messages call the data of type `from`.
std::vector<Move> match_fields(const Type& from, const Type& to, const std::string& source, const Span& span);

[[noreturn]] void fail_to_match(const Type& from, const Type& to, const std::string& source,
                                const Span& span);

}  // namespace clpipe
