#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/outline.hpp"

namespace clpipe {

Action define_generate(CLI::App& command) {
    static const std::map<std::string, std::string (*)(const ProgramOutline&)> writers{
        {"bash", bash_completion}, {"zsh", zsh_completion}, {"man", man_page}};
    const auto kind = std::make_shared<std::string>();
    command.description("Print a shell's completion script, or the man page");
    command.add_option("KIND", *kind, "What to print")
        ->required()
        ->type_name("")
        ->check(CLI::IsMember(writers));
    add_examples(command, {"source <(clpipe generate bash)", "clpipe generate man | man -l -"});

    return [kind, &command](Report& report) {
        report.output(writers.at(*kind)(outline_of(*command.get_parent())));
        return ExitStatus::ok;
    };
}

}  // namespace clpipe
