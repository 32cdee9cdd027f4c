#pragma once

#include <memory>
#include <string>
#include <vector>
#include "engine/engine.hpp"
#include "report/report.hpp"

namespace clpipe {

/// One case of one pipeline. A file with no cases, or with errors of form, is a single one.
struct TestCase {
    Path file;
    std::shared_ptr<const Loaded> loaded;
    /// Null for the defaults.
    const Case* chosen = nullptr;
    /// Like `id`, but the same wherever the suite is checked out.
    std::string portable_id;
    /// Its own, within the suite's output folder.
    Path folder;

    /// "FILE" or "FILE::CASE"
    std::string id() const;
    bool is_malformed() const { return loaded->diagnostics.has_errors(); }
    bool expects_failure() const { return chosen != nullptr && chosen->expected_failure; }
};

/// Takes each file as a pipeline, and searches each folder in the order of its names. Tells `report`
/// of the YAML files that are not pipelines. Fails if a folder cannot be read, or if there is no case.
std::vector<TestCase> discover(const std::vector<Path>& paths, Report& report);

/// `paths` with each folder replaced by the pipelines in it.
std::vector<Path> pipeline_files(const std::vector<Path>& paths, Report& report);

}  // namespace clpipe
