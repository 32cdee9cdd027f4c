#include "report/report.hpp"

#include <new>

namespace clpipe {

ExitStatus Report::refuse(const Diagnostic& diagnostic) {
    Diagnostics one;
    one.add(diagnostic);
    diagnose(one);
    return diagnostic.status;
}

ExitStatus Report::attempt(const std::function<ExitStatus()>& work) {
    try {
        return work();
    } catch (const Failure& failure) {
        return refuse(failure.diagnostic());
    } catch (const AlreadyReported&) {
        return ExitStatus::invalid;
    } catch (const std::bad_alloc&) {
        return refuse(
            error("out-of-host-memory", {}, "the host ran out of memory")
                .help("use smaller buffers, or process the data in pieces with `offset` and `append`")
                .exits(ExitStatus::broken));
    } catch (const std::exception& problem) {
        return refuse(
            error("internal-error", {}, std::string("clpipe failed unexpectedly: ") + problem.what())
                .help("this is a fault in clpipe; please report it with the pipeline")
                .exits(ExitStatus::broken));
    }
}

}  // namespace clpipe
