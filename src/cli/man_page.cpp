#include <fmt/format.h>

#include <algorithm>

#include "cli/outline.hpp"

namespace clpipe {
namespace {

constexpr std::string_view man_description = R"(.SH DESCRIPTION
A pipeline is a YAML file that names OpenCL kernels, their buffers and images, and the steps to run.
clpipe checks it against the kernels' signatures and the device's limits, runs it, and compares the results.
A pipeline runs code, so trust it as you would a script.
)";

constexpr std::string_view man_ending = R"(.SH EXIT STATUS
.TP
.B 0
Valid, or passed
.TP
.B 1
Wrong result: an expect, an assert, a loop's max, or a sanitizer finding
.TP
.B 2
Invalid pipeline, kernel source, input file or command line
.TP
.B 3
The run broke: driver error, crash, timeout, or an output that cannot be written
.TP
.B 4
No such device
.TP
.B 77
Skipped, because a requirement on the device is not met
.SH ENVIRONMENT
.TP
.B CLPIPE_DEVICE
The device to use when \-\-device is absent
.TP
.B CLPIPE_LIBCLANG
The path of the libclang library that reads the kernels
.TP
.B NO_COLOR
Turns colour off
.TP
.B XDG_CACHE_HOME
Built programs are kept in its folder clpipe
.SH SEE ALSO
The manual is in share/doc/clpipe under the installation's prefix, and the examples are in share/clpipe.
)";

std::string roff_text(std::string_view text) {
    // Keeps a leading dot or quote from being read as a request.
    std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
    for (const char c : text)
        escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '`' ? "\\(ga" : std::string(1, c);
    return escaped;
}

std::string option_entry(const OptionOutline& option) {
    const std::string flags = roff_text(fmt::format("{}", fmt::join(option.flags, ", ")));
    return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", flags,
                       flags.empty() || option.value.empty() ? "" : " ", roff_text(option.value),
                       roff_text(option.description));
}

std::string example_lines(const CommandOutline& command) {
    std::string text = ".PP\n.RS\n.nf\n";
    for (const std::string& line : command.examples) text += roff_text(line) + "\n";
    return text + ".fi\n.RE\n";
}

std::string command_entry(const CommandOutline& command, const CommandOutline& program) {
    std::string heading = command.name;
    std::string entries;
    for (const OptionOutline& option : command.options) {
        const auto is_same = [&](const OptionOutline& other) { return other.flags == option.flags; };
        if (std::any_of(program.options.begin(), program.options.end(), is_same)) continue;
        entries += option_entry(option);
        const std::string argument = option.value + (option.takes_many ? "..." : "");
        if (option.flags.empty()) heading += option.required ? " " + argument : " [" + argument + "]";
    }
    return fmt::format(".SS \"clpipe {}\"\n{}.\n{}{}", roff_text(heading), roff_text(command.description),
                       entries, example_lines(command));
}

}  // namespace

std::string man_page(const ProgramOutline& outline) {
    std::string text = ".TH CLPIPE 1 \"\" \"clpipe " CLPIPE_VERSION "\" \"User Commands\"\n.nh\n.ad l\n";
    text += ".SH NAME\nclpipe \\- check and run OpenCL pipelines that are described in YAML\n";
    text += ".SH SYNOPSIS\n.B clpipe\n.I COMMAND\n.RI [ OPTION ]...\n.RI [ FILE ]...\n";
    text.append(man_description).append(example_lines(outline.program)).append(".SH OPTIONS\n");
    for (const OptionOutline& option : outline.program.options) text += option_entry(option);
    text += ".SH COMMANDS\n";
    for (const CommandOutline& command : outline.commands) text += command_entry(command, outline.program);
    return text.append(man_ending);
}

}  // namespace clpipe
