#include "cli/app.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/usage_error.hpp"
#include "report/standard_report.hpp"

namespace clpipe {
namespace {

struct Subcommand {
    const char* name;
    Action (*define)(CLI::App&);
};

/// In the order of `--help`.
constexpr std::array subcommands{
    Subcommand{"run", define_run},           Subcommand{"validate", define_validate},
    Subcommand{"plan", define_plan},         Subcommand{"test", define_test},
    Subcommand{"diff", define_diff},         Subcommand{"bench", define_bench},
    Subcommand{"tune", define_tune},         Subcommand{"capture", define_capture},
    Subcommand{"devices", define_devices},   Subcommand{"explain", define_explain},
    Subcommand{"init", define_init},         Subcommand{"schema", define_schema},
    Subcommand{"generate", define_generate},
};

bool runs_in_github_actions() {
    const char* value = std::getenv("GITHUB_ACTIONS");
    return value != nullptr && std::string_view(value) == "true";
}

/// Read apart from the parser, since a command line that it refuses still gets its JSON document.
bool asks_for_json(const std::vector<std::string>& arguments) {
    const auto end = std::find(arguments.begin(), arguments.end(), "--");
    return std::find(arguments.begin(), end, "--json") != end;
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "clpipe " CLPIPE_VERSION, "Print the version and exit");
        app_.require_subcommand(0, 1);
        add_report_options(app_);
        add_examples(app_, {"clpipe run pipeline.yaml", "clpipe validate pipeline.yaml --profile all",
                            "clpipe run --help"});
        for (const Subcommand& each : subcommands) {
            CLI::App& command = *app_.add_subcommand(each.name);
            actions_[each.name] = each.define(command);
            add_report_options(command);
        }
    }

    ExitStatus run(const std::vector<std::string>& arguments) {
        const Action action = parse(arguments);
        const std::string name = app_.get_subcommands().empty() ? "" : app_.get_subcommands()[0]->get_name();
        StandardReport report(name, {asks_for_json(arguments), annotations_ == "github"});
        return report.finish(report.attempt([&] { return action(report); }));
    }

private:
    void add_report_options(CLI::App& command) {
        command.add_flag("--json")
            ->description("Print one JSON document on standard output, and nothing else there")
            ->disable_flag_override();
        command
            .add_option("--annotations", annotations_,
                        "Also print diagnostics as CI annotations; github is the default in GitHub Actions")
            ->type_name("KIND")
            ->check(CLI::IsMember({"github", "none"}));
    }

    static Action showing(std::string text) {
        return [text = std::move(text)](Report& report) {
            report.output(text);
            return ExitStatus::ok;
        };
    }

    Action parse(const std::vector<std::string>& arguments) {
        try {
            app_.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
        } catch (const CLI::CallForHelp&) {
            return showing(app_.help());
        } catch (const CLI::CallForVersion&) {
            return showing(app_.version() + "\n");
        } catch (const CLI::ParseError& problem) {
            return [refusal = usage_error(app_, problem)](Report& report) { return report.refuse(refusal); };
        } catch (const Failure& failure) {
            return [refusal = failure.diagnostic()](Report& report) { return report.refuse(refusal); };
        }
        if (!app_.get_subcommands().empty()) return actions_.at(app_.get_subcommands()[0]->get_name());
        return [this](Report& report) {
            report.inform(app_.help() + "\n");
            return report.refuse(error("bad-option", {}, "no command was given"));
        };
    }

    CLI::App app_{"Checks and runs OpenCL pipelines that are described in YAML.", "clpipe"};
    std::map<std::string, Action> actions_;
    std::string annotations_ = runs_in_github_actions() ? "github" : "none";
};

}  // namespace

ExitStatus run_command_line(const std::vector<std::string>& arguments) {
    return CommandLine().run(arguments);
}

}  // namespace clpipe
