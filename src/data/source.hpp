// This folder makes and judges the data that a pipeline describes. `open_data` turns a `DataSpec` into a
// `DataSource`, with one `open_form` for each form (see forms/). compare.hpp compares a result with what
// is expected.

#pragma once

#include <memory>

#include "document/data_spec.hpp"
#include "expr/evaluate.hpp"
#include "formats/data_source.hpp"

namespace clpipe {

/// `spec` is bound.
std::shared_ptr<const DataSource> open_data(const DataSpec& spec, const DataTarget& target, Frame& frame);

/// Fails as `open_data` and `produce` would, as far as can be told with no bulk data generated or
/// read. It passes over what is unknown, and asks `frame` for each resource that `spec` reads.
void check_data(const DataSpec& spec, const DataTarget& target, Frame& frame);

/// The elements of `array`, over and over.
std::shared_ptr<const DataSource> array_source(HostArray array);

/// The value of a file's `offset` or `skip`.
uint64_t place_in_file(const Value& value, const Span& span);

/// `text` as an input path: relative to `folder`, unless it came from the command line.
Path input_path(const Text& text, const Path& folder);

}  // namespace clpipe
