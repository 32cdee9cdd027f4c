#include "reflect/bounds.hpp"

namespace clpipe {

std::vector<OutOfBounds> find_out_of_bounds(const KernelInfo&, const NDRange&,
                                            std::span<const ArgumentFacts>) {
    return {};
}

}  // namespace clpipe
