#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace clpipe {

// The command line as plain data, from which the man page and the completions are written.

struct OptionOutline {
    /// Such as "-j" and "--jobs". A positional argument has none.
    std::vector<std::string> flags;
    /// Such as "FILE"; empty for a flag that takes no value.
    std::string value;
    std::string description;
    /// The words to offer for its value.
    std::vector<std::string> choices;
    bool takes_path = false;
    bool required = false;
    bool takes_many = false;
};

struct CommandOutline {
    std::string name;
    std::string description;
    std::vector<OptionOutline> options;
    std::vector<std::string> examples;
};

struct ProgramOutline {
    CommandOutline program;
    std::vector<CommandOutline> commands;
};

ProgramOutline outline_of(const CLI::App& app);

std::string man_page(const ProgramOutline& outline);
std::string bash_completion(const ProgramOutline& outline);
std::string zsh_completion(const ProgramOutline& outline);

}  // namespace clpipe
