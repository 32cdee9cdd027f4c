#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>
#include "engine/request.hpp"

namespace clpipe {

/// Ends the command's `--help` with these command lines.
void add_examples(CLI::App& command, const std::vector<std::string>& lines);

/// An option that takes one value each time that it is given, so that it never swallows a file.
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                            const std::string& value_name, const std::string& description);

/// Refuses anything but a finite number above 0, in plainer words than CLI::PositiveNumber.
CLI::Validator above_zero();
CLI::Validator at_least_zero();
/// Refuses a pipeline or a kernel as the file for a report, as in `--junit *.yaml` with its name forgotten.
CLI::Validator not_a_source();

void add_file_argument(CLI::App& command, Request& request);
/// `--set`, `--bind`, `--tuned` and `--allow`
void add_parameter_options(CLI::App& command, Request& request);
CLI::Option* add_case_option(CLI::App& command, Request& request);
/// Gives the choices with no "NAME=" in front, and leaves the others to `request`.
std::vector<std::string> take_named_devices(const std::vector<std::string>& choices, Request& request);
/// A command that takes several devices gets them in `several`, which stays empty for one.
void add_device_option(CLI::App& command, Request& request, std::vector<std::string>* several = nullptr);
CLI::Option* add_profile_option(CLI::App& command, Request& request);
/// `--timeout`, `--no-cache`, `--specialize` and `--no-specialize`
void add_driver_options(CLI::App& command, Request& request);
/// What `bench` and `tune` mean by `--jobs`.
void add_builders_option(CLI::App& command, std::optional<size_t>& jobs);
/// What `run` and `test` share: `--serial`, `--guard`, `--check-nan`, `--sanitize` and `--update-golden`.
void add_execution_options(CLI::App& command, Request& request);

}  // namespace clpipe
