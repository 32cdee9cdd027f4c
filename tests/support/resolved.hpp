#pragma once

#include <string>

#include "pipeline/resolve.hpp"
#include "support/catch.hpp"

namespace clpipe::test {

/// An inline pipeline, put through the real parser and resolver for a plain 64-bit device.
struct Resolved {
    explicit Resolved(const std::string& yaml, const ResolveOptions& options = {}) {
        const DeviceProfile device{"test-device",
                                   {{"address_bits", uint64_t{64}},
                                    {"image_support", true},
                                    {"local_mem_size", uint64_t{1024}},
                                    {"extensions", std::string("cl_khr_fp64")}},
                                   {}};
        document = parse_document("test.yaml", yaml, diagnostics);
        if (document) resolution = resolve(*document, device, options, diagnostics);
    }

    const Pipeline& pipeline() const { return resolution.pipeline; }

    Diagnostics diagnostics;
    std::optional<Document> document;
    Resolution resolution;
};

}  // namespace clpipe::test
