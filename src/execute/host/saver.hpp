#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "execute/host/workers.hpp"
#include "opencl/memory/transfers.hpp"

namespace clpipe {

/// Carries out `save` steps. Encoding and writing go on behind the device, in order for each path.
class Saver {
public:
    /// A save whose data has been asked for.
    struct Fetched {
        Path path;
        std::shared_ptr<ArrayWriter> writer;
        /// Absent when the writer already has the data.
        std::optional<Download> download;
        /// No later save adds to the file.
        bool is_last = true;
        double scale = 1;
    };

    Saver(Run& run, Transfers& transfers, Workers& workers);

    /// Notes the path as soon as the walk reaches the save, which may be long before `fetch`.
    void announce(const Save& save);
    bool is_announced(const Path& path) const;

    /// Belongs to the queues' current command.
    Fetched fetch(const Save& save, const Step& step);
    /// Once that command has gone through without an error.
    void complete(Fetched fetched, const StepPass& origin);

    /// Waits for every save so far. Files that are being appended to stay hidden.
    void settle();
    /// Also completes the file at `path`, for a step that reads it.
    void publish(const Path& path);
    /// Completes every file.
    void finish();

private:
    struct Job {
        Path path;
        uint64_t bytes = 0;
        bool is_last = true;
        StepPass origin;
        std::shared_future<void> done;
    };

    struct OpenFile {
        /// Null once it has been published.
        std::shared_ptr<ArrayWriter> writer;
        const Step* step = nullptr;
    };

    Path output_path(const Save& save) const;
    std::shared_ptr<ArrayWriter> writer_for(const Save& save, const Step& step, bool is_last);
    std::shared_future<void> latest_job(const Path& path) const;
    void reap_oldest();
    void close(const Path& path, OpenFile& file);
    void note_saved(const Path& path);

    Run& run_;
    Transfers& transfers_;
    Workers& workers_;
    /// The paths, as written, of the steps that may append.
    std::set<std::string_view> appended_paths_;
    std::set<Path> announced_;
    std::set<Path> saved_;
    std::map<Path, OpenFile> open_;
    std::deque<Job> jobs_;
    HostBudget budget_;
};

}  // namespace clpipe
