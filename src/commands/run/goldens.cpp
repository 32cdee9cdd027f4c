#include "commands/run/goldens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace clpipe {
namespace {

std::string staged_bytes(const GoldenUpdate& update) {
    return read_file(update.staged, update.span, saturated);
}

/// Two spellings of one file, such as "a/../g.npy" and "g.npy", give the same path.
Path identity_of(const Path& path) {
    std::error_code problem;
    const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), problem);
    return problem ? path : real;
}

}  // namespace

StagingFolder::StagingFolder() {
    std::error_code problem;
    std::string pattern = (std::filesystem::temp_directory_path(problem) / "clpipe-goldens-XXXXXX").string();
    if (!problem && mkdtemp(pattern.data()) == nullptr) problem.assign(errno, std::generic_category());
    if (problem) {
        fail(error("cannot-write", {}, "cannot make a temporary folder for new goldens: " + problem.message())
                 .help("set TMPDIR to a folder that can be written")
                 .exits(ExitStatus::broken));
    }
    path_ = pattern;
}

StagingFolder::~StagingFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void StagedGoldens::add(size_t owner, const std::string& label, ExitStatus status,
                        const std::vector<GoldenUpdate>& updates) {
    if (status != ExitStatus::ok) return;
    for (const GoldenUpdate& update : updates)
        by_path_[identity_of(update.path)].push_back({owner, label, update});
}

bool StagedGoldens::agree(const std::vector<Candidate>& candidates, const Complaint& complain) {
    const Candidate& first = candidates[0];
    const std::string bytes = staged_bytes(first.update);
    for (const Candidate& other : std::span(candidates).subspan(1)) {
        if (staged_bytes(other.update) == bytes) continue;
        Diagnostic conflict =
            error("golden-conflict", other.update.span,
                  fmt::format("'{}' and '{}' would write different data to '{}'", first.label, other.label,
                              other.update.path.lexically_normal().string()));
        if (first.update.span.where() != other.update.span.where()) {
            conflict.note("the other check is", first.update.span);
        }
        conflict.help("put what differs into the path, as in `golden: \"out-${n}.npy\"`");
        for (const Candidate& each : candidates) complain(each.owner, conflict);
        return false;
    }
    return true;
}

std::vector<StagedGoldens::Change> StagedGoldens::commit(const Complaint& complain) const {
    std::vector<Change> changes;
    for (const auto& [path, candidates] : by_path_) {
        const auto differs = [](const Candidate& each) { return each.update.differs; };
        if (std::none_of(candidates.begin(), candidates.end(), differs)) continue;
        const GoldenUpdate& update = candidates[0].update;
        try {
            if (!agree(candidates, complain)) continue;
            std::error_code ignored;
            const bool is_new = !std::filesystem::exists(path, ignored);
            write_file(path, staged_bytes(update), update.span);
            changes.push_back({update.path, is_new});
        } catch (const Failure& failure) {
            for (const Candidate& each : candidates) complain(each.owner, failure.diagnostic());
        }
    }
    return changes;
}

std::string changes_text(const std::vector<StagedGoldens::Change>& changes) {
    if (changes.empty()) return "no golden changed\n";
    std::string text;
    for (const StagedGoldens::Change& change : changes) {
        text += fmt::format("{} golden {}\n", change.is_new ? "created" : "updated",
                            printable_line(change.path.string()));
    }
    return text;
}

Json changes_json(const std::vector<StagedGoldens::Change>& changes) {
    Json list = Json::array();
    for (const StagedGoldens::Change& change : changes) {
        list.push_back({{"path", change.path.string()}, {"change", change.is_new ? "created" : "updated"}});
    }
    return list;
}

}  // namespace clpipe
