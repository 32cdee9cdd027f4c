#pragma once

#include <compare>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "document/yaml_writer.hpp"
#include "frontend/program_source.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe::capture {

/// One text that the program gave to a compiler.
struct SourceUnit {
    std::string text;
    std::string options;
    /// The program's working folder, where relative paths start.
    Path folder;
    /// Those of `clCompileProgram`, by name.
    std::map<std::string, std::string> headers;

    bool operator<(const SourceUnit& other) const {
        return std::tie(text, options, folder, headers) <
               std::tie(other.text, other.options, other.folder, other.headers);
    }
};

/// A program's source as clpipe reads it.
struct CapturedSource {
    /// The stem of its file, or the name of one of its kernels.
    std::string label;
    /// Its options are sorted.
    ProgramRecipe recipe;
    ProgramSource source;
    /// Null if it cannot be read, and `obstacle` then says why.
    std::shared_ptr<const ProgramInfo> info;
    std::string obstacle;
    std::optional<Diagnostic> first_error;

    /// Null when it has none of that name.
    const KernelInfo* kernel(std::string_view name) const;
    /// Fills in its `entry` under `kernels`, which names the files where they are.
    void describe_in_place(YamlOutput& entry) const;
    /// The same, but writes it as one file that needs no other. `path` starts at `folder`.
    void write(const Path& folder, const Path& path, YamlOutput& entry) const;
    /// It has an `#include` that only a compiler can follow.
    bool needs_other_files() const;
};

/// Gives the sources of a capture files, and reads each once.
class CapturedSources {
public:
    explicit CapturedSources(Path scratch) : scratch_(std::move(scratch)) {}

    /// Several units were linked. `label` is used unless a file in the working folder has the text.
    const CapturedSource& read(const std::vector<SourceUnit>& units, const DeviceProfile& device,
                               const std::string& label);
    /// Takes the temporary folder out of the names of files.
    void hide_scratch(Diagnostic& diagnostic);
    std::string without_scratch(std::string text) const;

private:
    ProgramRecipe recipe_for(const SourceUnit& unit, const Path& file);
    std::optional<Path> file_with(const SourceUnit& unit);

    Path scratch_;
    std::map<std::pair<std::vector<SourceUnit>, const DeviceProfile*>, CapturedSource> read_;
    /// The kernel files near each working folder.
    std::map<Path, std::vector<Path>> nearby_;
};

}  // namespace clpipe::capture
