#include "execute/host/goldens.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "execute/host/file_use.hpp"

namespace clpipe {

std::shared_ptr<const DataSource> Goldens::open(const Expect& expect) const {
    std::error_code problem;
    if (!exists(expect.golden.path, problem) && !problem) return nullptr;
    return open_file(expect.golden, expected_target(expect, run_.pipeline));
}

/// A golden of another shape, or one that cannot be read, is replaced like any other that differs.
bool Goldens::differs(const Expect& expect, const HostArray& got) const {
    bool passed = false;
    Diagnostics().attempt([&] {
        const auto wanted = open(expect);
        passed = wanted && compare(got, *wanted, expect.tolerance).passed;
    });
    return !passed;
}

void Goldens::save_as(const Expect& expect, const HostArray& got, const Path& path) const {
    DataFile file = expect.golden;
    file.path = path;
    save_array(file, got, data_target(expect.source, run_.pipeline).image);
}

void Goldens::stage(const Expect& expect, const HostArray& got) {
    const DataFile& golden = expect.golden;
    std::vector<GoldenUpdate>& updates = run_.record.goldens;
    const auto [entry, is_new] = staged_.emplace(golden.path.lexically_normal(), updates.size());
    if (is_new) {
        const Path& folder = run_.options.staging.empty() ? run_.options.out : run_.options.staging;
        const Path staged = folder / fmt::format(".golden-{}-{}{}", getpid(), updates.size(),
                                                 golden.path.extension().string());
        save_as(expect, got, staged);
        updates.push_back({golden.path, staged, golden.span, differs(expect, got)});
        return;
    }
    const GoldenUpdate& first = updates[entry->second];
    Expect again = expect;
    again.golden.path = first.staged;
    if (!differs(again, got)) return;
    Diagnostic conflict =
        error("golden-conflict", golden.span,
              fmt::format("this run would write different data to '{}' twice", golden.path.string()));
    if (first.span != golden.span) conflict.note("the other check is here", first.span);
    fail(conflict.help(
        "give each its own file; in a loop, put the variable in the path, as in frame_${t}.npy"));
}

void Goldens::save_evidence(const Expect& expect, const HostArray& got, const DataSource& wanted,
                            Diagnostic& mismatch) {
    const Path& golden = expect.golden.path;
    const std::string stem = (run_.options.out / golden.stem()).lexically_normal().string();
    const Path actual = stem + ".actual" + golden.extension().string();
    const Path heat_map = stem + ".error.png";
    try {
        save_as(expect, got, actual);
        run_.record.saved.push_back(actual);
        mismatch.note(fmt::format("the actual data is in '{}'", actual.string()));
        if (save_heat_map(got, wanted, expect.tolerance, heat_map)) {
            run_.record.saved.push_back(heat_map);
            mismatch.note(fmt::format("a heat map of the error is in '{}'", heat_map.string()));
        }
    } catch (const Failure& failure) {
        mismatch.note(failure.diagnostic().message);
    }
    mismatch.help("if the new result is right, run again with --update-golden");
}

Diagnostic missing_golden(const DataFile& golden) {
    return error("missing-golden", golden.span,
                 fmt::format("the golden '{}' does not exist", golden.path.string()))
        .help("run `clpipe test --update-golden` to create it, and check its data before you commit it")
        .exits(ExitStatus::wrong_result);
}

}  // namespace clpipe
