#include "formats/data_source.hpp"

#include "base/parallel.hpp"
#include "formats/elements.hpp"

namespace clpipe {

void produce_all(const DataSource& source, const HostArray& into) {
    source.prepare();
    const Tasks tasks(into.layout);
    parallel_for(tasks.count(), core_count(), [&](uint64_t task) {
        const Range elements = tasks.elements_of(task);
        source.produce(elements, into.element(elements.begin));
    });
}

}  // namespace clpipe
