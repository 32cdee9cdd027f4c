#include "commands/test/discover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/test/recognise.hpp"

namespace clpipe {
namespace {

namespace fs = std::filesystem;

/// One level of a path that is safe in a shell and on any file system.
std::string folder_name(std::string name) {
    constexpr size_t longest = 100;
    name.resize(std::min(name.size(), longest));
    for (char& letter : name) {
        const bool is_plain = (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
                              (letter >= 'A' && letter <= 'Z') ||
                              std::string_view("=,.+-").find(letter) != std::string_view::npos;
        if (!is_plain) letter = '_';
    }
    return name.empty() || name.starts_with('.') ? "_" + name : name;
}

bool is_for_another_tool(const Path& file) {
    constexpr uint64_t most_bytes = uint64_t{64} << 20U;
    try {
        return is_foreign_yaml(read_file(file, {}, most_bytes));
    } catch (const Failure&) {
        return false;
    }
}

std::vector<Path> visible_entries(const Path& folder) {
    std::vector<Path> entries;
    std::error_code problem;
    for (fs::directory_iterator at(folder, problem), end; !problem && at != end; at.increment(problem)) {
        if (!at->path().filename().string().starts_with('.')) entries.push_back(at->path());
    }
    if (problem) fail(cannot_read(folder, {}, problem.value()));
    std::sort(entries.begin(), entries.end());
    return entries;
}

bool is_folder(const Path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

struct Discovery {
    std::vector<TestCase> cases;
    std::vector<std::string> ignored;
};

class Search {
public:
    void add_argument(const Path& path) {
        // A path outside the working folder differs between machines, so ids and folders leave it out.
        const bool is_local = path.is_relative() && !path.lexically_normal().string().starts_with("..");
        base_ = is_local ? Path() : is_folder(path) ? path : path.parent_path();
        if (is_folder(path)) return add_folder(path);
        if (is_new(path)) add_pipeline(path, load(path));
    }

    Discovery take() { return std::move(found_); }

private:
    /// Also keeps a link to a folder above from being followed for ever.
    bool is_new(const Path& path) { return visited_.insert(path_identity(path)).second; }

    void add_folder(const Path& folder) {
        if (!is_new(folder)) return;
        for (const Path& entry : visible_entries(folder)) {
            const std::string extension = lower_case(entry.extension().string());
            if (is_folder(entry)) {
                add_folder(entry);
            } else if ((extension == ".yaml" || extension == ".yml") && is_new(entry)) {
                add_candidate(entry);
            }
        }
    }

    void add_candidate(const Path& entry) {
        const Path file = entry.string().starts_with("./") ? entry.string().substr(2) : entry.string();
        Loaded loaded = load(file);
        if (loaded.diagnostics.has_errors() && is_for_another_tool(file)) {
            found_.ignored.push_back(file.string());
        } else {
            add_pipeline(file, std::move(loaded));
        }
    }

    void add_pipeline(const Path& file, Loaded contents) {
        const auto loaded = std::make_shared<const Loaded>(std::move(contents));
        if (loaded->diagnostics.has_errors() || loaded->document->cases.empty()) {
            return add_case({file, loaded});
        }
        for (const Case& each : loaded->document->cases) add_case({file, loaded, &each});
    }

    void add_case(TestCase test) {
        Path portable = (base_.empty() ? test.file : test.file.lexically_relative(base_)).lexically_normal();
        test.portable_id = portable.string() + (test.chosen != nullptr ? "::" + test.chosen->name.text : "");
        Path folder;
        for (const Path& part : portable.replace_extension()) folder /= folder_name(part.string());
        folder /= test.chosen != nullptr ? folder_name(test.chosen->name.text) : "default";
        // No name from `folder_name` has a tilde.
        const size_t earlier = folder_uses_[lower_case(folder.string())]++;
        test.folder = earlier == 0 ? folder : Path(fmt::format("{}~{}", folder.string(), earlier + 1));
        found_.cases.push_back(std::move(test));
    }

    Path base_;
    std::set<Path> visited_;
    std::map<std::string, size_t> folder_uses_;
    Discovery found_;
};

}  // namespace

std::string TestCase::id() const {
    return file.string() + (chosen != nullptr ? "::" + chosen->name.text : "");
}

std::vector<TestCase> discover(const std::vector<Path>& paths, Report& report) {
    Search search;
    for (const Path& path : paths) search.add_argument(path);
    Discovery found = search.take();
    for (const std::string& file : found.ignored) {
        report.inform("ignoring " + printable_line(file) + ", which is not a pipeline\n");
    }
    report.set("ignored_files", found.ignored);
    if (found.cases.empty()) {
        fail(error("no-cases", {}, "there is no pipeline in " + quoted_choices({paths.begin(), paths.end()}))
                 .help("folders are searched for .yaml and .yml files, leaving out names that start with a "
                       "dot"));
    }
    return std::move(found.cases);
}

std::vector<Path> pipeline_files(const std::vector<Path>& paths, Report& report) {
    // Spares the usual call a second parse of each file.
    if (std::none_of(paths.begin(), paths.end(), is_folder)) return paths;
    std::vector<Path> files;
    for (const TestCase& test : discover(paths, report)) {
        if (files.empty() || files.back() != test.file) files.push_back(test.file);
    }
    return files;
}

}  // namespace clpipe
