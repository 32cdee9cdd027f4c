#include "execute/host/file_use.hpp"

#include "execute/host/workers.hpp"

namespace clpipe {

std::vector<DataFile> files_of(const DataSpec& spec, const Path& folder, Frame& frame) {
    std::vector<DataFile> files;
    if (const auto* file = std::get_if<FileData>(&spec.form)) {
        const Value path = render(file->path, frame);
        files.push_back({input_path(std::get<Text>(path.data), folder), file->format, file->path.span});
    } else if (const auto* fields = std::get_if<FieldsData>(&spec.form)) {
        for (const FieldData& field : fields->fields) {
            for (DataFile& each : files_of(field.data, folder, frame)) files.push_back(std::move(each));
        }
    }
    return files;
}

DataTarget expected_target(const Expect& expect, const Pipeline& pipeline) {
    DataTarget target = data_target(expect.source, pipeline);
    target.rounds = expect.tolerance.allows_rounding();
    return target;
}

bool suits_a_worker(const DataFile& file, uint64_t bytes) {
    // Plain bytes stream about as fast as memory is copied, so only small files gain.
    constexpr uint64_t largest_plain_file = 8 << 20;
    const FileFormat format = format_of(file);
    const bool is_encoded = format == FileFormat::png || format == FileFormat::table;
    return bytes <= (is_encoded ? HostBudget::largest_file : largest_plain_file);
}

}  // namespace clpipe
