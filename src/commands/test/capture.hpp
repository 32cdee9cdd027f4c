#pragma once

#include "commands/test/result.hpp"
#include "report/report.hpp"
#include "report/transcript.hpp"

namespace clpipe {

/// Sends the goldens that a case staged from its worker to its `Capture`.
void send_goldens(const std::vector<GoldenUpdate>& goldens, Report& report);

/// Keeps all that one case reports.
class Capture : public Report {
public:
    void diagnose(const Diagnostics& diagnostics) override { result_.diagnostics.merge(diagnostics); }
    void print(std::string_view text) override { output_.append(text); }
    void output(std::string_view text) override { output_.append(text); }
    void inform(std::string_view text) override { errors_.append(text); }
    void set(const std::string& field, Json value) override;
    bool wants_json() const override { return true; }

    CaseResult finish(const TestCase& test, ExitStatus status, double seconds);

private:
    /// Of each stream, so that the reports of a large suite stay small enough for a CI service.
    static constexpr size_t most_bytes = size_t{256} << 10U;

    CaseResult result_;
    Transcript output_{most_bytes};
    Transcript errors_{most_bytes};
};

}  // namespace clpipe
