#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {

Action define_devices(CLI::App& command) {
    const auto request = std::make_shared<Request>();
    const auto as_profile = std::make_shared<bool>();
    command.description("List the OpenCL devices, or export one as a profile");
    add_device_option(command, *request);
    command.add_flag("--export", *as_profile, "Print the device as a profile that --profile reads");
    add_examples(command, {"clpipe devices", "clpipe devices --export --device gpu > my-gpu.json"});

    return [request, as_profile](Report& report) { return show_devices(*request, *as_profile, report); };
}

}  // namespace clpipe
