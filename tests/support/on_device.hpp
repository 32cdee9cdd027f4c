#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "opencl/build.hpp"
#include "pipeline/resolve.hpp"
#include "support/catch.hpp"

namespace clpipe::test {

/// An inline pipeline, checked and built for a live device.
struct OnDevice {
    OnDevice(Device& device, const std::string& yaml, const Path& path = "test.yaml") {
        device.query_image_formats();
        document = parse_document(path, yaml, diagnostics);
        REQUIRE(document);
        pipeline = resolve(*document, device.profile(), {}, diagnostics).pipeline;
        dry = dry_run(pipeline, device.profile(), diagnostics);
        if (!diagnostics.has_errors())
            built = build_pipeline(device, pipeline, {.use_cache = false}, diagnostics);
        for (const Diagnostic& each : diagnostics.all()) {
            if (each.severity == Severity::error) FAIL(each.message);
        }
    }

    Diagnostics diagnostics;
    std::optional<Document> document;
    Pipeline pipeline;
    DryRun dry;
    BuiltPipeline built;
};

inline std::vector<int> ints_of(const void* data, size_t bytes) {
    std::vector<int> values(bytes / sizeof(int));
    std::memcpy(values.data(), data, bytes);
    return values;
}

}  // namespace clpipe::test
