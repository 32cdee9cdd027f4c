#include "data/files/binary_output.hpp"

namespace clpipe {

void BinaryOutput::begin_part(uint64_t bytes) {
    part_ = {part_.end, part_.end + bytes};
}

void BinaryOutput::write(uint64_t offset, std::span<const std::byte> bytes) const {
    file_.write_at(part_.begin + offset, bytes);
}

void BinaryOutput::commit(std::string_view header) {
    file_.write_at(0, std::as_bytes(std::span(header)));
    file_.commit();
}

}  // namespace clpipe
