#include "types/nd_range.hpp"

#include "base/arithmetic.hpp"
#include "types/array.hpp"

namespace clpipe {

uint64_t volume(const Size3& size) {
    return saturating_multiply(saturating_multiply(size[0], size[1]), size[2]);
}

std::string to_string(const Size3& size, unsigned dimensions) {
    return dimensions == 1 ? std::to_string(size[0])
                           : to_string(Shape(size.begin(), size.begin() + dimensions));
}

}  // namespace clpipe
