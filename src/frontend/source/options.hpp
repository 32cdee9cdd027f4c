#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/program_source.hpp"

namespace clpipe::reflection {

/// Splits at spaces as a shell does, so quotes and backslashes keep a word together.
std::vector<std::string> option_words(const Name& options);

/// `recipe` with the `-D`, `-I` and `-cl-std` or `-std` of its options moved to the fields that say the same.
ProgramRecipe with_options_sorted(ProgramRecipe recipe);

/// Whether some option, such as `-include` or `-U`, adds files or macros that the text does not show.
bool options_change_text(const Name& options);

/// The options that OpenCL `device_version` does not define, so that only a driver can judge them.
std::vector<std::string> nonstandard_options(const Name& options, unsigned device_version);

/// `word`, in quotes if a driver would otherwise split it.
std::string as_option(const std::string& word);

/// Decides between C and C++, and starts the options with those that every host source gets.
void set_host_language(const ProgramRecipe& recipe, ProgramSource& source);

/// 120 for "CL1.2" and for no text at all.
unsigned language_version_of(const Name& standard);

}  // namespace clpipe::reflection
