#include "cli/usage_error.hpp"

#include <fmt/format.h>

#include "base/words.hpp"

namespace clpipe {
namespace {

std::vector<std::string> long_options(const CLI::App& command) {
    std::vector<std::string> names;
    for (const CLI::Option* option : command.get_options()) {
        for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    return names;
}

std::optional<std::string> intended_option(const CLI::App& command, const std::string& word) {
    const std::vector<std::string> names = long_options(command);
    for (const std::string& name : names) {
        if (word.size() > 3 && name.starts_with(word)) return name;
    }
    return nearest(word, names);
}

Diagnostic unknown_option(const CLI::App& app, const CLI::App& command, const std::string& argument) {
    const std::string word = argument.substr(0, argument.find('='));
    Diagnostic unknown =
        error("bad-option", {}, fmt::format("`{}` has no option {}", command.get_name(), word));
    std::vector<std::string> owners;
    for (const CLI::App* other : app.get_subcommands({})) {
        if (other->get_option_no_throw(word) != nullptr) owners.push_back("`" + other->get_name() + "`");
    }
    if (!owners.empty()) return unknown.help(fmt::format("{} goes after {}", word, listing(owners, "or")));
    if (const auto match = intended_option(command, word)) unknown.help("did you mean '" + *match + "'?");
    return unknown;
}

Diagnostic unknown_command(const CLI::App& app, const std::string& word) {
    Diagnostic unknown = error("bad-option", {}, fmt::format("there is no command '{}'", word));
    if (word.ends_with(".yaml") || word.ends_with(".yml")) {
        return unknown.help(fmt::format("did you mean `clpipe run {}`?", word));
    }
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    return unknown.suggest(word, names);
}

/// A word that the parser could not place is the cause of whatever else it complains of.
std::optional<Diagnostic> unplaced_word(const CLI::App& app, const CLI::App& command) {
    std::vector<std::string> words = command.remaining();
    std::erase(words, "--");
    if (words.empty()) return std::nullopt;
    if (&command == &app && !words[0].starts_with('-')) return unknown_command(app, words[0]);
    for (const std::string& word : words) {
        if (word.size() > 1 && word.starts_with('-')) return unknown_option(app, command, word);
    }
    Diagnostic extra = error("bad-option", {}, fmt::format("'{}' is one argument too many", words[0]));
    if (words[0].find('=') != std::string::npos) extra.help("each NAME=VALUE needs its own --set");
    return extra;
}

std::optional<Diagnostic> repeated_option(const CLI::App& command) {
    for (const CLI::Option* option : command.get_options()) {
        if (option->get_expected_max() == 1 && option->count() > 1) {
            return error("bad-option", {}, option->get_name() + " is given more than once");
        }
    }
    return std::nullopt;
}

}  // namespace

Diagnostic usage_error(const CLI::App& app, const CLI::ParseError& problem) {
    const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
    std::optional<Diagnostic> cause = unplaced_word(app, app);
    if (!cause) cause = unplaced_word(app, command);
    if (!cause) cause = repeated_option(command);
    const std::string name = &command == &app ? "" : command.get_name() + " ";
    return cause.value_or(error("bad-option", {}, problem.what()))
        .help(fmt::format("`clpipe {}--help` shows the usage", name));
}

}  // namespace clpipe
