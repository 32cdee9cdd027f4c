#include "types/half.hpp"

#include <CL/cl_half.h>

namespace clpipe {

uint16_t to_half(double number) {
    return cl_half_from_double(number, CL_HALF_RTE);
}

float from_half(uint16_t bits) {
    return cl_half_to_float(bits);
}

}  // namespace clpipe
