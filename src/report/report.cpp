#include "report/report.hpp"

#include <nlohmann/json.hpp>

namespace clpipe {

void Report::set_all(const Json& fields) {
    for (const auto& field : fields.items()) set(field.key(), field.value());
}

ExitStatus Report::refuse(const Diagnostic& diagnostic) {
    Diagnostics one;
    one.add(diagnostic);
    return conclude(one);
}

ExitStatus Report::conclude(const Diagnostics& diagnostics) {
    diagnose(diagnostics);
    return diagnostics.status();
}

ExitStatus Report::attempt(const std::function<ExitStatus()>& work) {
    ExitStatus status = ExitStatus::ok;
    Diagnostics thrown;
    thrown.contain([&] { status = work(); });
    return thrown.has_errors() ? conclude(thrown) : status;
}

}  // namespace clpipe
