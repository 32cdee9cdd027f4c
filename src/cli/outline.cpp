#include "cli/outline.hpp"

#include "base/catalog.hpp"
#include "base/words.hpp"
#include "device/profile_file.hpp"

namespace clpipe {
namespace {

/// CLI11 describes a choice in the option's type name, as in "NAME:{text,json}".
std::vector<std::string> choices_of(const std::string& type_name, const std::string& value) {
    if (value == "CODE") return diagnostic_codes();
    if (value == "DEVICE") return {"cpu", "gpu", "accelerator"};
    std::vector<std::string> choices;
    if (value == "NAME_OR_FILE") {
        choices.emplace_back("all");
        for (const DeviceProfile& profile : builtin_profiles()) choices.push_back(profile.name);
    } else if (const size_t open = type_name.find('{'); open != std::string::npos) {
        for (const std::string_view word :
             split(std::string_view(type_name).substr(open + 1, type_name.find('}') - open - 1), ','))
            choices.emplace_back(word);
    }
    return choices;
}

OptionOutline option_outline(const CLI::Option& option) {
    OptionOutline outline;
    for (const std::string& name : option.get_snames()) outline.flags.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) outline.flags.push_back("--" + name);
    const std::string type_name = option.get_type_name();
    if (option.get_expected_max() > 0)
        outline.value = outline.flags.empty() ? option.get_name() : type_name.substr(0, type_name.find(':'));
    outline.description = option.get_description();
    outline.choices = choices_of(type_name, outline.value);
    outline.takes_path =
        outline.value.ends_with("FILE") || outline.value == "PATH" || outline.value == "FOLDER";
    outline.required = option.get_required();
    outline.takes_many = option.get_expected_max() > 1 || option.get_allow_extra_args();
    return outline;
}

CommandOutline command_outline(const CLI::App& command) {
    CommandOutline outline{command.get_name(), command.get_description(), {}, {}};
    for (const CLI::Option* option : command.get_options())
        outline.options.push_back(option_outline(*option));
    const std::string footer = command.get_footer();
    for (const std::string_view line : split(footer, '\n')) {
        if (line.starts_with("  ")) outline.examples.emplace_back(trimmed(line));
    }
    return outline;
}

}  // namespace

ProgramOutline outline_of(const CLI::App& app) {
    ProgramOutline outline{command_outline(app), {}};
    for (const CLI::App* command : app.get_subcommands(nullptr))
        outline.commands.push_back(command_outline(*command));
    return outline;
}

}  // namespace clpipe
