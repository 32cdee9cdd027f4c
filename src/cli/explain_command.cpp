#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {

Action define_explain(CLI::App& command) {
    const auto topic = std::make_shared<std::string>();
    command.description("Describe a diagnostic code or an OpenCL error");
    command
        .add_option("CODE", *topic,
                    "A code, or an OpenCL error's number or name; with none, the codes are listed")
        ->type_name("");
    add_examples(command, {"clpipe explain uneven-groups", "clpipe explain -52",
                           "clpipe explain CL_OUT_OF_RESOURCES"});

    return [topic](Report& report) {
        explain(*topic, report);
        return ExitStatus::ok;
    };
}

}  // namespace clpipe
