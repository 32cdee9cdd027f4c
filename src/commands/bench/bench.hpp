#pragma once

#include "commands/bench/measure.hpp"

namespace clpipe {

struct BenchSettings {
    Request request;
    Repeats repeats;
    /// Both may be empty.
    Path baseline;
    Path save_baseline;
    double margin_percent = 10;
};

/// The `bench` command.
ExitStatus bench_file(const Path& file, const BenchSettings& settings, Report& report);

}  // namespace clpipe
