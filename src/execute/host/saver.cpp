#include "execute/host/saver.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace clpipe {
namespace {

std::string_view path_as_written(const SaveDecl& save) {
    const Span& span = save.path.span;
    return span ? std::string_view(span.file->text()).substr(span.offset, span.length) : "";
}

}  // namespace

Saver::Saver(Run& run, FileThreads& threads) : run_(run), threads_(threads) {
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
    announced_.insert(path_identity(output_path(save)));
}

bool Saver::is_announced(const Path& path) const {
    return !announced_.empty() && announced_.contains(path_identity(path));
}

void Saver::save(const Save& save, const Placement& placement, const StepPass& origin) {
    // A plain save starts the file that later ones append to, as with `append: t > 0`.
    const bool is_last = !appended_paths_.contains(path_as_written(std::get<SaveDecl>(origin.step->action)));
    const Path path = output_path(save);
    const std::shared_ptr<ArrayWriter> writer = writer_for(save, *origin.step, is_last);
    const ArrayLayout layout = layout_of(save.source, run_.pipeline);
    const Turn turn{&placement, origin.position};
    std::function<HostArray()> download;
    if (!run_.session.is_serial() && suits_a_thread(save.file, layout.bytes())) {
        download = run_.session.read_later(turn, save.source);
    } else {
        while (latest_job(path).valid()) reap_oldest();
        const PhaseTimer timer(run_, "save", save.file.path.string());
        writer->begin_array(layout, save.file.scale);
        run_.session.read_in_chunks(turn, save.source, [&](Range elements, const std::byte* bytes) {
            writer->write(elements, bytes);
        });
    }
    const auto finish = [&run = run_, earlier = latest_job(path), file = save.file, writer, download,
                         is_last] {
        if (earlier.valid()) earlier.get();
        const HostArray data = download ? download() : HostArray{};
        const PhaseTimer timer(run, "save", file.path.filename().string());
        if (download) {
            writer->begin_array(data.layout, file.scale);
            writer->write({0, data.layout.count()}, data.data());
        }
        if (is_last) writer->commit();
    };
    jobs_.push_back({path, download ? layout.bytes() : 0, is_last, origin, threads_.submit(finish)});
    budget_.add(jobs_.back().bytes);
    while (!jobs_.empty() && (!download || budget_.is_exceeded() || is_ready(jobs_.front().done)))
        reap_oldest();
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
        if (file.writer && path_identity(open_path) == path_identity(path)) close(open_path, file);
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
