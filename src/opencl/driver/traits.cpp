#include "opencl/driver/traits.hpp"

#include <cstdlib>

#include "base/parallel.hpp"

namespace clpipe {

DriverTraits traits_of(const DeviceProfile& device) {
    const char* staged = std::getenv("CLPIPE_STAGED_TRANSFERS");
    DriverTraits traits;
    traits.maps_for_free = device.text("type") == "cpu" && (staged == nullptr || *staged == '\0');
    traits.has_slow_enqueue = !traits.maps_for_free && core_count() > 1;
    traits.is_simulator = device.text("platform_name") == "Oclgrind";
    traits.compiles_on_export = device.text("platform_name") == "Portable Computing Language";
    return traits;
}

}  // namespace clpipe
