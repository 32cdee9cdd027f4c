#include "execute/host/saver.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace clpipe {

Saver::~Saver() {
    if (scratch_.empty()) return;
    for (const Job& job : jobs_) job.done.wait();
    std::error_code ignored;
    std::filesystem::remove_all(scratch_, ignored);
}

bool Saver::announce(const Save& save, uint64_t source_writes) {
    const Path& identity = paths_.add(save.file);
    const bool discards = run_.options.discard_output;
    if (discards && !forecast_.may_read_any && !forecast_.read.contains(identity)) return false;
    if (!files_.contains(identity)) {
        const Path path =
            ((discards ? scratch_folder() : run_.options.out) / save.file.path).lexically_normal();
        run_.sources.protect(path, save.file.span);
        files_[identity].path = path;
    }
    files_[identity].source = save.source.resource;
    files_[identity].source_writes = source_writes;
    return true;
}

const Path& Saver::scratch_folder() {
    if (!scratch_.empty()) return scratch_;
    std::error_code problem;
    const Path& staging = run_.options.staging;
    const Path parent = staging.empty() ? std::filesystem::temp_directory_path(problem) : staging;
    if (!problem) create_directories(parent, problem);
    std::string name = (parent / "clpipe-saves-XXXXXX").string();
    if (problem || mkdtemp(name.data()) == nullptr) {
        fail(error("cannot-write", {}, "cannot make a temporary folder for a save that a later step reads")
                 .help("set TMPDIR to a folder that can be written")
                 .exits(ExitStatus::broken));
    }
    return scratch_ = name;
}

void Saver::save(const Save& save, const Placement& placement, const StepPass& origin) {
    const Path& identity = paths_.add(save.file);
    File& file = files_.at(identity);
    const std::shared_ptr<ArrayWriter> writer = writer_for(file, save);
    if (writer != file.writer) file.headed_by.clear();
    DataFile to = save.file;
    if (to.header && std::exchange(file.headed_by[origin.step->id], *to.header) == *to.header)
        to.header->clear();
    // A plain save starts the file that later ones append to, as with `append: t > 0`.
    const bool grows =
        may_append(std::get<SaveDecl>(origin.step->action)) || forecast_.appended.contains(identity);
    const bool commits = !grows && (!forecast_.may_append_to_any || is_picture(format_of(save.file)));
    file.writer = commits ? nullptr : writer;
    file.saved_by = origin.step;
    file.is_whole = false;

    const ArrayLayout layout = layout_of(save.source, run_.pipeline);
    const Turn turn{&placement, origin.position};
    std::function<HostArray()> download;
    if (!run_.session.is_serial() && suits_a_thread(save.file, layout.bytes())) {
        download = run_.session.read_later(turn, save.source);
    } else {
        while (std::ranges::find(jobs_, &file, &Job::file) != jobs_.end()) reap_oldest();
        const PhaseTimer timer(run_, "save", save.file.path.string());
        writer->begin_array(layout, to.scale, to.header);
        run_.session.read_in_chunks(turn, save.source, [&](Range elements, const std::byte* bytes) {
            writer->write(elements, bytes);
        });
    }
    file.latest_job =
        threads_.submit([&run = run_, earlier = file.latest_job, to, writer, download, commits] {
            if (earlier.valid()) earlier.get();
            const HostArray data = download ? download() : HostArray{};
            const PhaseTimer timer(run, "save", to.path.filename().string());
            if (download) {
                writer->begin_array(data.layout, to.scale, to.header);
                writer->write({0, data.layout.count()}, data.data());
            }
            if (commits) writer->commit();
        });
    file.is_whole = !commits && !grows;
    if (file.is_whole) whole_.push_back(&file);
    jobs_.push_back({&file, download ? layout.bytes() : 0, commits, origin, file.latest_job});
    budget_.add(jobs_.back().bytes);
    while (!jobs_.empty() && (!download || budget_.is_exceeded() || is_ready(jobs_.front().done)))
        reap_oldest();
}

std::shared_ptr<ArrayWriter> Saver::writer_for(File& file, const Save& save) {
    if (save.append && file.writer) return file.writer;
    if (save.append && file.saved_by != nullptr) {
        fail(error("append-after-read", save.file.span,
                   fmt::format("cannot append to '{}', since a step has read it", save.file.path.string()))
                 .help("read the file only after its last save, or keep the data in a buffer"));
    }
    try {
        return create_file({.path = file.path,
                            .format = save.file.format,
                            .span = save.file.span,
                            .header = save.file.header},
                           data_target(save.source, run_.pipeline).image);
    } catch (const Failure& failure) {
        // The driver and the threads hold some descriptors too.
        constexpr uint64_t others = 128;
        const uint64_t open =
            std::ranges::count_if(files_, [](const auto& each) { return each.second.writer != nullptr; });
        rlimit limit{};
        if (open == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || open + others < limit.rlim_cur) throw;
        fail(
            Diagnostic(failure.diagnostic())
                .note(fmt::format("{} files are open for appending, and a process may have {} open", open,
                                  limit.rlim_cur))
                .help(
                    "leave out `append` for a file that is saved once, or raise the limit with `ulimit -n`"));
    }
}

Saver::File* Saver::find(const Path& path) {
    const Path* identity = paths_.find(path);
    return identity == nullptr ? nullptr : &files_.at(*identity);
}

void Saver::reap_oldest() {
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    budget_.remove(job.bytes);
    try {
        job.done.get();
    } catch (...) {
        job.file->is_whole = false;
        end_run_at(job.origin);
    }
    if (job.commits) note_saved(*job.file);
}

void Saver::publish(File& file) {
    while (!jobs_.empty()) reap_oldest();
    close(file);
}

void Saver::settle() {
    while (!jobs_.empty()) reap_oldest();
    for (File* file : std::exchange(whole_, {})) {
        if (file->is_whole) close(*file);
    }
}

void Saver::finish() {
    settle();
    for (auto& [identity, file] : files_) close(file);
}

void Saver::close(File& file) {
    if (!file.writer) return;
    try {
        std::exchange(file.writer, nullptr)->commit();
    } catch (...) {
        end_run_at({file.saved_by});
    }
    note_saved(file);
}

void Saver::note_saved(File& file) {
    if (!run_.options.discard_output && !std::exchange(file.is_listed, true))
        run_.record.saved.push_back(file.path);
}

}  // namespace clpipe
