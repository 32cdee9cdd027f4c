#pragma once

#include <memory>

#include "execute/observer.hpp"
#include "execute/sanitize/oclgrind.hpp"

namespace clpipe {

/// `--sanitize`: turns what Oclgrind logs during one run into diagnostics. The run must have no poison
/// and no guard bands, which Oclgrind would take for data.
std::unique_ptr<Observer> make_sanitizer(Oclgrind& oclgrind);

}  // namespace clpipe
