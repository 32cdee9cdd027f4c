#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "base/files.hpp"

namespace clpipe::test {

/// A temporary folder that goes away with this object.
class Scratch {
public:
    Scratch() {
        std::string pattern = (std::filesystem::temp_directory_path() / "clpipe-test-XXXXXX").string();
        if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
        folder_ = pattern;
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    const Path& folder() const { return folder_; }
    Path write(const Path& name, std::string_view text) const {
        write_file(folder_ / name, text);
        return folder_ / name;
    }

private:
    Path folder_;
};

}  // namespace clpipe::test
