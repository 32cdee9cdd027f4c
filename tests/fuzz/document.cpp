#include "document/document.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    clpipe::Diagnostics diagnostics;
    const auto document = clpipe::parse_document("fuzz.yaml", {data, data + size}, diagnostics);
    if (!document && !diagnostics.has_errors()) std::abort();
    for (const clpipe::Diagnostic& each : diagnostics.all()) {
        if (each.span && each.span.offset + each.span.length > each.span.file->text().size()) std::abort();
    }
    return 0;
}
