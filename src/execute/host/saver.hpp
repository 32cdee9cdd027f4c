#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "execute/host/background.hpp"

namespace clpipe {

/// Carries out `save` steps. Encoding and writing go on behind the device, in order for each file. A file
/// that a later step may append to stays open, and hidden, until the run ends or a step reads it.
///
/// With `RunOptions::discard_output`, only files that a later step may read are written, to a temporary
/// folder.
class Saver {
public:
    Saver(Run& run, FileThreads& threads, SaveForecast forecast)
        : run_(run), threads_(threads), forecast_(std::move(forecast)), paths_(run.pipeline, run.options) {}
    Saver(const Saver&) = delete;
    Saver& operator=(const Saver&) = delete;
    ~Saver();

    /// Call it as soon as the walk reaches the save, which may be long before `save`. False when the save
    /// is to be left out.
    bool announce(const Save& save, uint64_t source_writes);
    void save(const Save& save, const Placement& placement, const StepPass& origin);

    /// A file that the run saves.
    struct File {
        /// Where it is written.
        Path path;
        /// What its latest save took, and how often that had been written by then.
        ResourceId source;
        uint64_t source_writes = 0;
        /// It is in `RunRecord::saved`.
        bool is_listed = false;
        /// Null unless it is open for appending.
        std::shared_ptr<ArrayWriter> writer;
        /// Null until its first save is performed.
        const Step* saved_by = nullptr;
        /// The header that each step has last written since the file was started.
        std::map<StepId, std::string> headed_by;
        /// It is open only because the path of some append is not known yet.
        bool is_whole = false;
        std::shared_future<void> latest_job;
    };

    const Path& folder() const { return run_.options.discard_output ? scratch_ : run_.options.out; }
    /// The file that an announced save writes in place of the input `path`; null if there is none.
    File* find(const Path& path);
    /// Waits for the saves so far, and completes `file` for a step that reads it.
    void publish(File& file);
    /// Waits for the saves so far. Files that are being appended to stay hidden.
    void settle();
    /// Completes every file.
    void finish();

private:
    struct Job {
        File* file = nullptr;
        uint64_t bytes = 0;
        bool commits = true;
        StepPass origin;
        std::shared_future<void> done;
    };

    std::shared_ptr<ArrayWriter> writer_for(File& file, const Save& save);
    const Path& scratch_folder();
    void reap_oldest();
    void close(File& file);
    void note_saved(File& file);

    Run& run_;
    FileThreads& threads_;
    SaveForecast forecast_;
    SavedPaths paths_;
    /// By identity.
    std::map<Path, File> files_;
    /// Those that have been `is_whole` since the last `settle`.
    std::vector<File*> whole_;
    std::deque<Job> jobs_;
    HostBudget budget_;
    Path scratch_;
};

}  // namespace clpipe
