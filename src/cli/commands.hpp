#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "commands/commands.hpp"

namespace clpipe {

/// What a subcommand does once its options are parsed. A `Failure` that it throws is reported.
using Action = std::function<ExitStatus(Report&)>;

// Each gives `command` its description, options and example. Every subcommand also gets `--json`.
// A new one is a file of its own, a line here and a line in the list in app.cpp.

Action define_run(CLI::App& command);
Action define_validate(CLI::App& command);
Action define_test(CLI::App& command);
Action define_plan(CLI::App& command);
Action define_diff(CLI::App& command);
Action define_bench(CLI::App& command);
Action define_tune(CLI::App& command);
Action define_capture(CLI::App& command);
Action define_devices(CLI::App& command);
Action define_explain(CLI::App& command);
Action define_init(CLI::App& command);
Action define_schema(CLI::App& command);
Action define_generate(CLI::App& command);

}  // namespace clpipe
