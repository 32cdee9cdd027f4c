#pragma once

#include <map>
#include <string>
#include <string_view>

#include "capture/declarations.hpp"

namespace clpipe::capture {

/// The value in `bytes` as a pipeline writes it: a number, a list or a mapping.
YamlOutput value_yaml(const Type& type, const char* bytes, DraftStep& step);

/// `pattern`, repeated over elements of `type`.
YamlOutput pattern_yaml(const Type& type, std::string_view pattern, DraftStep& step);

/// Writes the files of a pipeline's data. Equal inputs share one. Goldens never do, since each may be
/// updated.
class DataWriter {
public:
    /// The path of a file, which is put together for each step that names it.
    struct Saved {
        std::string stem;
        uint64_t number = 0;
        const char* extension = ".npy";

        std::string path(DraftStep& step) const { return stem + step.in_path(number) + extension; }
    };

    explicit DataWriter(Path folder) : folder_(std::move(folder)) {}

    /// A `leftover` is what the memory held before the program wrote it.
    Saved input(const DeclaredMemory& target, const Shape& shape, std::string_view bytes, bool is_leftover);
    Saved golden(const DeclaredMemory& source, const Shape& shape, std::string_view bytes) {
        return save("goldens/", source, shape, bytes);
    }

private:
    Saved save(const char* subfolder, const DeclaredMemory& memory, const Shape& shape,
               std::string_view bytes);

    Path folder_;
    std::map<std::string, uint64_t> counts_;
    std::map<std::string, Saved> inputs_;
};

}  // namespace clpipe::capture
