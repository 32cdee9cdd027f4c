#include <algorithm>

#include "commands/init/starter.hpp"
#include "expr/parse.hpp"
#include "frontend/reflect.hpp"

namespace clpipe {
namespace {

/// With no optional feature, so that each one that the sources need becomes a requirement.
DeviceProfile bare_device() {
    DeviceProfile device;
    device.name = "any device";
    device.properties = {
        {"extensions", std::string()}, {"opencl_c_features", std::string()}, {"image_support", false}};
    return device;
}

Define define_from_option(const std::string& option) {
    const size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    if (!is_identifier(name)) {
        fail(error("bad-option", {}, "--define: '" + option + "' does not start with the name of a macro")
                 .help("write NAME or NAME=VALUE"));
    }
    return {{name, {}}, equals == std::string::npos ? "1" : option.substr(equals + 1)};
}

/// A value for the macro that `problem` says is missing, if it says so.
std::optional<Define> guess_define(const Diagnostic& problem) {
    const std::string& message = problem.message;
    const bool is_type = message.starts_with("unknown type name '");
    if (!is_type && !message.starts_with("use of undeclared identifier '")) return std::nullopt;
    const size_t start = message.find('\'') + 1;
    const std::string name = message.substr(start, message.find('\'', start) - start);
    if (name.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos || name.starts_with("CLK_"))
        return std::nullopt;
    return Define{{name, {}}, is_type ? "float" : "16"};
}

void compile_with_guesses(StarterProgram& program) {
    constexpr size_t most_guesses = 32;
    while (true) {
        program.info = reflect(assemble_source(program.recipe), bare_device());
        if (program.info->errors.empty() || program.guessed_defines.size() == most_guesses) return;
        // Only the first error is sure not to follow from another.
        const auto guess = guess_define(program.info->errors.front());
        if (!guess) return;
        program.guessed_defines.push_back(guess->name.text);
        program.recipe.defines.push_back(*guess);
    }
}

}  // namespace

StarterProgram read_starter_program(const InitSettings& settings) {
    StarterProgram plain;
    for (const Path& source : settings.sources) plain.recipe.files.push_back({source, {}});
    for (const Path& folder : settings.includes) plain.recipe.includes.push_back({folder, {}});
    for (const std::string& option : settings.defines)
        plain.recipe.defines.push_back(define_from_option(option));
    plain.recipe.structs_header = []() -> StructsHeader {
        fail(error("missing-include", {},
                   "this source includes \"clpipe/structs.h\", which comes from a pipeline's `structs`")
                 .help("define the structs in the source to get a starter, or write the pipeline by hand"));
    };
    std::optional<StarterProgram> first;
    for (const char* standard : {"", "CL3.0", "CL2.0"}) {
        StarterProgram program = plain;
        program.recipe.standard.text = standard;
        compile_with_guesses(program);
        if (program.info->errors.empty()) return program;
        if (!first) first = std::move(program);
    }
    return *first;
}

}  // namespace clpipe
