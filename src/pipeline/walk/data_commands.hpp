#pragma once

#include "pipeline/walk/host_state.hpp"

namespace clpipe {

// The commands of the steps that move or look at data. A fill or a copy of nothing is `NoWork`.

Command command_for(const FillDecl& fill, HostState& state);
Command command_for(const CopyDecl& copy, HostState& state);
Command command_for(const SaveDecl& save, HostState& state);
Command command_for(const PrintDecl& print, HostState& state);
Command command_for(const ExpectDecl& expect, HostState& state);

/// Fails with `ExitStatus::wrong_result` when the condition is false.
void check_assertion(const AssertDecl& assertion, HostState& state);

}  // namespace clpipe
