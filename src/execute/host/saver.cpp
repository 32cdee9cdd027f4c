#include "execute/host/saver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "execute/host/file_use.hpp"

namespace clpipe {
namespace {

std::string_view path_as_written(const SaveDecl& save) {
    const Span& span = save.path.span;
    return span ? std::string_view(span.file->text()).substr(span.offset, span.length) : "";
}

/// Equal for two spellings of one file.
Path file_identity(const Path& path) {
    std::error_code problem;
    const Path resolved = weakly_canonical(absolute(path, problem), problem);
    return problem ? path : resolved;
}

}  // namespace

Saver::Saver(Run& run, Transfers& transfers, Workers& workers)
    : run_(run), transfers_(transfers), workers_(workers) {
    for (const Step& step : run.pipeline.steps) {
        const auto* save = std::get_if<SaveDecl>(&step.action);
        if (save == nullptr || !save->append) continue;
        const ExprNode& append = *save->append;
        const bool never = append.kind == ExprNode::Kind::constant && !to_boolean(append.value, append.span);
        if (!never) appended_paths_.insert(path_as_written(*save));
    }
}

Path Saver::output_path(const Save& save) const {
    return (run_.options.out / save.file.path).lexically_normal();
}

void Saver::announce(const Save& save) {
    announced_.insert(file_identity(output_path(save)));
}

bool Saver::is_announced(const Path& path) const {
    return !announced_.empty() && announced_.contains(file_identity(path));
}

Saver::Fetched Saver::fetch(const Save& save, const Step& step) {
    // A plain save starts the file that later ones append to, as with `append: t > 0`.
    const bool is_last = !appended_paths_.contains(path_as_written(std::get<SaveDecl>(step.action)));
    Fetched fetched{output_path(save), writer_for(save, step, is_last), {}, is_last, save.file.scale};
    const ArrayLayout layout = layout_of(save.source, run_.pipeline);
    if (!run_.is_serial() && suits_a_worker(save.file, layout.bytes())) {
        fetched.download = transfers_.read_later(save.source);
        return fetched;
    }
    while (latest_job(fetched.path).valid()) reap_oldest();
    const Timeline::Phase phase(run_.timeline, "save", save.file.path.string());
    fetched.writer->begin_array(layout, fetched.scale);
    transfers_.read_in_chunks(
        save.source, [&](Range elements, const std::byte* bytes) { fetched.writer->write(elements, bytes); });
    return fetched;
}

std::shared_ptr<ArrayWriter> Saver::writer_for(const Save& save, const Step& step, bool is_last) {
    DataFile file = save.file;
    file.path = output_path(save);
    const auto open = open_.find(file.path);
    if (save.append && open != open_.end()) {
        if (open->second.writer) return open->second.writer;
        fail(error("append-after-read", save.file.span,
                   fmt::format("cannot append to '{}', since a step has read it", save.file.path.string()))
                 .help("read the file only after its last save, or keep the data in a buffer"));
    }
    std::shared_ptr<ArrayWriter> writer = create_file(file, data_target(save.source, run_.pipeline).image);
    if (open != open_.end()) open_.erase(open);
    if (!is_last) open_[file.path] = {writer, &step};
    return writer;
}

void Saver::complete(Fetched fetched, const StepPass& origin) {
    Job job{fetched.path, fetched.download ? fetched.download->raw.layout.bytes() : 0, fetched.is_last,
            origin};
    job.done = workers_.submit(
        [&timeline = run_.timeline, earlier = latest_job(job.path), save = std::move(fetched)] {
            if (earlier.valid()) earlier.get();
            const HostArray data = save.download ? save.download->take() : HostArray{};
            const Timeline::Phase phase(timeline, "save", save.path.filename().string());
            if (save.download) {
                save.writer->begin_array(data.layout, save.scale);
                save.writer->write({0, data.layout.count()}, data.data());
            }
            if (save.is_last) save.writer->commit();
        });
    budget_.add(job.bytes);
    const bool waits = job.bytes == 0;
    jobs_.push_back(std::move(job));
    while (!jobs_.empty() && (waits || budget_.is_exceeded() || is_ready(jobs_.front().done))) reap_oldest();
}

/// Not valid when no save to `path` is under way.
std::shared_future<void> Saver::latest_job(const Path& path) const {
    const auto found =
        std::find_if(jobs_.rbegin(), jobs_.rend(), [&](const Job& job) { return job.path == path; });
    return found == jobs_.rend() ? std::shared_future<void>() : found->done;
}

void Saver::reap_oldest() {
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    budget_.remove(job.bytes);
    try {
        job.done.get();
    } catch (...) {
        end_run_at(job.origin);
    }
    if (job.is_last) note_saved(job.path);
}

void Saver::settle() {
    while (!jobs_.empty()) reap_oldest();
}

void Saver::publish(const Path& path) {
    settle();
    for (auto& [open_path, file] : open_) {
        if (file.writer && file_identity(open_path) == file_identity(path)) close(open_path, file);
    }
}

void Saver::finish() {
    settle();
    for (auto& [path, file] : open_) {
        if (file.writer) close(path, file);
    }
}

void Saver::close(const Path& path, OpenFile& file) {
    try {
        std::exchange(file.writer, nullptr)->commit();
    } catch (...) {
        end_run_at({file.step});
    }
    note_saved(path);
}

void Saver::note_saved(const Path& path) {
    if (saved_.insert(path).second) run_.record.saved.push_back(path);
}

}  // namespace clpipe
