#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "base/json.hpp"

// This folder turns results into text, JSON, XML and graphs, and decides nothing. A command hands what it
// has rendered to a `Report`, which is the process's own streams or a worker's channel to them.

namespace clpipe {

/// Everything that a command says goes through this, which keeps `--json` a single document and
/// lets the same code run in a worker process.
class Report {
public:
    virtual ~Report() = default;

    /// Shown at once, or listed in the JSON document.
    virtual void diagnose(const Diagnostics& diagnostics) = 0;
    /// The command's result for a reader, with its line ends. Under `--json` it is dropped.
    virtual void print(std::string_view text) = 0;
    /// What the pipeline's `print` steps and its kernels wrote. Under `--json` it is `output`.
    virtual void output(std::string_view text) = 0;
    /// Text for standard error, with its line ends, such as the name of the device.
    virtual void inform(std::string_view text) = 0;
    /// A line that the next text replaces; shown only on a terminal.
    virtual void progress(std::string_view /*line*/) {}
    /// Sets a field of the JSON document.
    virtual void set(const std::string& field, Json value) = 0;
    /// False when `set` is ignored, so that a large value need not be built.
    virtual bool wants_json() const = 0;

    /// The time spent so far in waiting for whoever reads the output.
    virtual double seconds_waited() const { return 0; }
    /// Whoever read standard output has gone.
    virtual bool has_lost_reader() const { return false; }

    /// Sets each field of the object `fields`.
    void set_all(const Json& fields);
    /// Each shows the diagnostics, and gives the status that they call for.
    ExitStatus refuse(const Diagnostic& diagnostic);
    ExitStatus conclude(const Diagnostics& diagnostics);
    /// Runs `work`, and shows whatever it throws as a diagnostic.
    ExitStatus attempt(const std::function<ExitStatus()>& work);
};

}  // namespace clpipe
