#pragma once

#include "isolate/worker.hpp"

namespace clpipe {

/// The life of a worker process: does each task that comes through `channel`.
[[noreturn]] void serve_tasks(Channel channel, Progress& progress, const Worker::Work& work);

}  // namespace clpipe
