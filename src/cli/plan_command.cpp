#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {

Action define_plan(CLI::App& command) {
    static const std::map<std::string, PlanFormat> formats{{"text", PlanFormat::text},
                                                           {"json", PlanFormat::json},
                                                           {"dot", PlanFormat::dot},
                                                           {"mermaid", PlanFormat::mermaid}};
    const auto format = std::make_shared<std::string>("text");
    const auto request = std::make_shared<Request>();
    command.description("Show the enqueues of a pipeline, their edges and its use of memory");
    add_file_argument(command, *request);
    command.add_option("--format", *format, "How to show the plan; text by default")
        ->type_name("NAME")
        ->check(CLI::IsMember(formats));
    add_profile_option(command, *request);
    add_device_option(command, *request);
    add_parameter_options(command, *request);
    add_case_option(command, *request);
    add_driver_options(command, *request);
    add_examples(command, {"clpipe plan blur.yaml --profile nvidia-h100",
                           "clpipe plan blur.yaml --format dot | dot -Tsvg > blur.svg"});

    return [format, request](Report& report) { return plan_file(*request, formats.at(*format), report); };
}

}  // namespace clpipe
