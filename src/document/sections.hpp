#pragma once

#include <vector>

#include "document/fields.hpp"

namespace clpipe {

// Each reads the value of one key. It fails when the value as a whole has the wrong form; a mistake
// in one item is reported to `reader`, and the item is kept as broken.

std::vector<Param> read_params(const YamlNode& node, Reader& reader);
std::vector<Case> read_cases(const YamlNode& node, Reader& reader);
void read_structs(const YamlNode& node, Reader& reader, std::vector<StructDecl>& into);
std::vector<ProgramDecl> read_programs(const YamlNode& node, Reader& reader);
void read_resources(const YamlNode& node, bool are_images, Reader& reader, std::vector<ResourceDecl>& into);
void read_samplers(const YamlNode& node, Reader& reader, std::vector<SamplerDecl>& into);
std::vector<StepDecl> read_steps(const YamlNode& node, Reader& reader);

/// Fails on any mistake.
DataSpec read_data(const YamlNode& node, Reader& reader);

}  // namespace clpipe
