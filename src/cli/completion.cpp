#include <fmt/format.h>

#include "cli/outline.hpp"

namespace clpipe {
namespace {

constexpr std::string_view bash_start = R"sh(# bash completion for clpipe
_clpipe() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command= word words= paths=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == -* ]] || { command=$word; break; }
    done
    case "$command $previous $current" in
)sh";

constexpr std::string_view bash_end = R"sh(    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current"; [[ -z $paths ]] || compgen -f -- "$current")
}
complete -o filenames -F _clpipe clpipe
)sh";

std::string bash_case(const std::string& pattern, const std::vector<std::string>& words, bool paths) {
    return fmt::format("    {}) words='{}'{} ;;\n", pattern, fmt::join(words, " "),
                       paths ? " paths=yes" : "");
}

/// The values of options come first, then the options, then the positional arguments.
std::string bash_cases(const std::string& name, const CommandOutline& command) {
    std::string values;
    std::string positionals;
    std::vector<std::string> flags;
    for (const OptionOutline& option : command.options) {
        if (option.flags.empty())
            positionals += bash_case(fmt::format("'{} '*", name), option.choices, option.takes_path);
        for (const std::string& flag : option.flags) {
            flags.push_back(flag);
            if (!option.value.empty())
                values += bash_case(fmt::format("'{} {} '*", name, flag), option.choices, option.takes_path);
        }
    }
    return values + bash_case(fmt::format("'{} '*' -'*", name), flags, false) + positionals;
}

/// For single quotes, inside a specification of `_arguments`.
std::string zsh_text(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        if (c == '[' || c == ']' || c == ':' || c == '\\') escaped += '\\';
        escaped += c == '\'' ? "'\\''" : std::string(1, c);
    }
    return escaped;
}

std::string zsh_action(const OptionOutline& option) {
    if (option.choices.empty()) return option.takes_path ? "_files" : " ";
    const std::string choices = fmt::format("{}", fmt::join(option.choices, " "));
    return option.takes_path ? "{compadd " + choices + "; _files}" : "(" + choices + ")";
}

std::string zsh_arguments(const CommandOutline& command) {
    std::string text;
    for (const OptionOutline& option : command.options) {
        const std::string value =
            option.value.empty() ? "" : fmt::format(":{}:{}", zsh_text(option.value), zsh_action(option));
        if (option.flags.empty())
            text += fmt::format(" \\\n            '{}{}'", option.takes_many ? "*" : "", value);
        for (const std::string& flag : option.flags) {
            text += fmt::format(" \\\n            '{}{}[{}]{}'", value.empty() ? "" : "*", flag,
                                zsh_text(option.description), value);
        }
    }
    return text;
}

}  // namespace

std::string bash_completion(const ProgramOutline& outline) {
    std::string text(bash_start);
    std::vector<std::string> names;
    for (const CommandOutline& command : outline.commands) {
        text += bash_cases(command.name, command);
        names.push_back(command.name);
    }
    return text.append(bash_cases("", outline.program))
        .append(bash_case("' '*", names, false))
        .append(bash_end);
}

std::string zsh_completion(const ProgramOutline& outline) {
    std::string text =
        "#compdef clpipe\nlocal context state state_descr line\ntypeset -A opt_args\nlocal -a "
        "subcommands=(\n";
    for (const CommandOutline& command : outline.commands)
        text += fmt::format("    '{}:{}'\n", command.name, zsh_text(command.description));
    text += ")\n_arguments" + zsh_arguments(outline.program) +
            " \\\n            '1: :->command' '*:: :->arguments' && return\n";
    text +=
        "[[ $state == command ]] && _describe command subcommands && return\n[[ $state == arguments ]] && "
        "case $words[1] in\n";
    for (const CommandOutline& command : outline.commands) {
        text += fmt::format("    {})\n        _arguments{} ;;\n", command.name, zsh_arguments(command));
    }
    return text + "esac\n";
}

}  // namespace clpipe
