#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "document/schema.hpp"

namespace clpipe {

Action define_schema(CLI::App& command) {
    static const std::map<std::string, Json (*)()> schemas{
        {"pipeline", pipeline_schema}, {"profile", profile_schema}, {"report", report_schema}};
    const auto kind = std::make_shared<std::string>("pipeline");
    command.description("Print the JSON Schema with which editors complete and explain pipelines");
    command.add_option("KIND", *kind, "Of a pipeline (the default), a device profile or a --json report")
        ->type_name("")
        ->check(CLI::IsMember(schemas));
    add_examples(command, {"clpipe schema > clpipe.schema.json", "clpipe schema report"});

    return [kind](Report& report) {
        Json schema = schemas.at(*kind)();
        report.print(json_text(schema));
        report.set("schema", std::move(schema));
        return ExitStatus::ok;
    };
}

}  // namespace clpipe
