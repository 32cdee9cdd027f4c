#pragma once

#include <string>
#include <utility>
#include <vector>

namespace clpipe {

struct JunitCase {
    enum class Result { passed, failure, error, skipped };

    /// The pipeline's path. Neighbours with the same one form a test suite.
    std::string file;
    std::string name;
    double seconds = 0;
    Result result = Result::passed;
    /// Of a result other than `passed`: the diagnostic's code, one line, and the whole text.
    std::string type;
    std::string message;
    std::string details;
    std::string standard_output;
    std::string standard_error;
};

using JunitProperties = std::vector<std::pair<std::string, std::string>>;

/// Well-formed XML 1.0, whatever bytes the texts hold. Every suite gets `properties`.
std::string junit_xml(const std::vector<JunitCase>& cases, const JunitProperties& properties);

}  // namespace clpipe
