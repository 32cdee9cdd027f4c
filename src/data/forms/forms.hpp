#pragma once

#include <memory>

#include "data/source.hpp"

namespace clpipe {

/// What every form of data is opened with.
struct DataRequest {
    const DataTarget& target;
    Frame& frame;
    Span span;
    /// Only the checks are wanted. The result is then never used, and may be null.
    bool checks_only = false;
    /// Each scalar of a struct has its own random stream. For a field, this is the stream of its first
    /// scalar.
    uint64_t first_stream = 0;
};

std::shared_ptr<const DataSource> open_spec(const DataSpec& spec, const DataRequest& request);

std::shared_ptr<const DataSource> open_form(const ValueData& data, const DataRequest& request);
std::shared_ptr<const DataSource> open_form(const RepeatData& data, const DataRequest& request);
std::shared_ptr<const DataSource> open_form(const FormulaData& data, const DataRequest& request);
std::shared_ptr<const DataSource> open_form(const RandomData& data, const DataRequest& request);
std::shared_ptr<const DataSource> open_form(const FieldsData& data, const DataRequest& request);
std::shared_ptr<const DataSource> open_form(const FileData& data, const DataRequest& request);
inline std::shared_ptr<const DataSource> open_form(const GivenData& data, const DataRequest& /*request*/) {
    return data.source;
}

}  // namespace clpipe
