// `--sanitize` runs a pipeline on Oclgrind, a simulator that logs what kernels do wrong. `Oclgrind` sets
// up the process and holds the log, and oclgrind_log parses it. After each launch, the observer here
// drops the entries that correct code also causes, finds the memory that the others are about (touched),
// and reports them in the user's terms (finding).
#pragma once

#include <memory>

#include "execute/observer.hpp"
#include "execute/sanitize/oclgrind.hpp"

namespace clpipe {

/// For one run, which must have no poison and no guard bands, since Oclgrind would take them for data.
/// Findings are reported as soon as their launch ends. A launch that Oclgrind gives up on ends the run
/// with `sanitizer-failed`.
std::unique_ptr<Observer> make_sanitizer(Oclgrind& oclgrind);

/// For each diagnostic about `pipeline` on Oclgrind. An error that is about what Oclgrind lacks becomes
/// `sanitizer-failed`, since a real device may well run the pipeline.
void blame_simulator(Diagnostic& diagnostic, const Pipeline& pipeline);

}  // namespace clpipe
