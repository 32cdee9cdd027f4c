#include "support/expr_world.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static clpipe::test::ExprWorld world;
    const std::string text(data, data + size);
    world.dry = size % 4 == 0;
    clpipe::Diagnostics diagnostics;
    diagnostics.attempt([&] { to_string(world.value(text)); });
    diagnostics.attempt([&] { world.rendered(text); });
    diagnostics.attempt([&] { clpipe::parse_literal(text, {}); });
    return 0;
}
