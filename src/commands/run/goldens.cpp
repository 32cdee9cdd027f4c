#include "commands/run/goldens.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.hpp"

namespace clpipe {
namespace {

std::string staged_bytes(const GoldenUpdate& update) {
    return read_file(update.staged, update.span, saturated);
}

}  // namespace

void StagedGoldens::add(size_t owner, const std::string& label, const Outcome& outcome) {
    if (outcome.status != ExitStatus::ok) return;
    for (const GoldenUpdate& update : outcome.record->goldens)
        by_path_[path_identity(update.path)].push_back({owner, label, update});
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

std::vector<GoldenChange> StagedGoldens::commit(const Complaint& complain) const {
    std::vector<GoldenChange> changes;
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

}  // namespace clpipe
