#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {
namespace {

void add_search_options(CLI::App& command, TuneSettings& settings) {
    static const std::map<std::string, Strategy> strategies{
        {"model", Strategy::model}, {"random", Strategy::random}, {"exhaustive", Strategy::exhaustive}};
    command
        .add_option_function<std::string>(
            "--strategy", [&settings](const std::string& name) { settings.strategy = strategies.at(name); },
            "How to pick the next configuration; by default from a model of the times so far")
        ->type_name("NAME")
        ->check(CLI::IsMember(strategies));
    command
        .add_option(
            "--budget", settings.budget,
            "Try this many, with those refused or in the log; by default 200, unless exhaustive or timed")
        ->type_name("N")
        ->check(above_zero());
    command.add_option("--time", settings.seconds, "Start no further configuration after this long")
        ->type_name("SECONDS")
        ->check(above_zero());
    command.add_option("--seed", settings.seed, "Picks the random choices; by default 0")
        ->type_name("N")
        ->check(at_least_zero());
    command
        .add_option("--repeats", settings.repeats,
                    "Timed runs of each, unless it has clearly lost; by default 7")
        ->type_name("N")
        ->check(above_zero());
}

void add_result_options(CLI::App& command, TuneSettings& settings) {
    const auto add = [&](const std::string& name, Path& path, const std::string& description) {
        return command
            .add_option_function<std::string>(
                name, [&path](const std::string& text) { path = text; }, description)
            ->type_name("FILE");
    };
    CLI::Option* log =
        add("--log", settings.log, "Write each result as it comes, and resume from those that are there");
    CLI::Option* save = add("--save", settings.save, "Add the winner to this file, for --tuned");
    CLI::Option* header = add("--header", settings.header, "Write the winner as a C header");
    add("--csv", settings.csv, "Write a row for each configuration")->check(not_a_source());
    add("--picture", settings.picture, "Draw the search and each parameter's effect, as SVG")
        ->check(not_a_source());
    command
        .add_flag("--replay", settings.replays, "Run nothing, and show what the search would find in the log")
        ->needs(log)
        ->excludes(save)
        ->excludes(header);
}

}  // namespace

Action define_tune(CLI::App& command) {
    const auto arguments = std::make_shared<TuneSettings>();
    TuneSettings& settings = *arguments;
    command.description("Search the values in the pipeline's `tune` for the fastest that give right results");
    add_file_argument(command, settings.request);
    add_parameter_options(command, settings.request);
    command.remove_option(command.get_option("--tuned"));
    add_case_option(command, settings.request);
    add_device_option(command, settings.request, &settings.devices);
    add_search_options(command, settings);
    add_builders_option(command, settings.jobs);
    add_result_options(command, settings);
    add_driver_options(command, settings.request);
    command.get_option("--specialize")
        ->description("Try each configuration both with and without specialisation");
    add_examples(command, {"clpipe tune matmul.yaml --budget 100 --log search.jsonl --save best.json",
                           "clpipe run matmul.yaml --tuned best.json"});

    return [arguments](Report& report) { return tune_file(*arguments, report); };
}

}  // namespace clpipe
