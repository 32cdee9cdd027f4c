#pragma once

#include <vector>

#include "document/fields.hpp"

namespace clpipe {

// Each reads the value of one key. It fails when the value as a whole has the wrong form; a mistake
// in one item is reported to `reader`, and the item is kept as broken.

std::vector<Param> read_params(const YamlNode& node, Reader& reader);
std::vector<Case> read_cases(const YamlNode& node, Reader& reader);
std::vector<StructDecl> read_structs(const YamlNode& node, Reader& reader);
std::vector<ProgramDecl> read_programs(const YamlNode& node, Reader& reader);
void read_resources(const YamlNode& node, bool are_images, Reader& reader, std::vector<ResourceDecl>& into);
std::vector<SamplerDecl> read_samplers(const YamlNode& node, Reader& reader);
std::vector<StepDecl> read_steps(const YamlNode& node, Reader& reader);

/// Fails on any mistake.
DataSpec read_data(const YamlNode& node, Reader& reader);

/// The `t in range(n)` of a `for` step. The variable is set even when the rest fails.
void read_loop_header(const YamlNode& node, Reader& reader, ForDecl& loop);

}  // namespace clpipe
