#include "isolate/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

namespace clpipe {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
}

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

void Channel::send(const Json& message) const {
    std::string frame(sizeof(uint64_t), '\0');
    Json::to_msgpack(message, frame);
    const uint64_t size = frame.size();
    std::memcpy(frame.data(), &size, sizeof size);
    for (std::string_view rest = frame; !rest.empty();) {
        const ssize_t count = ::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) return;
        if (count > 0) rest.remove_prefix(count);
    }
}

std::optional<Json> Channel::receive(bool wait) {
    while (true) {
        if (auto message = take_message()) return message;
        if (!socket_) return std::nullopt;
        std::array<char, 65536> block;
        const ssize_t count = recv(socket_.number(), block.data(), block.size(), wait ? 0 : MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN) return std::nullopt;
        if (count > 0) {
            received_.append(block.data(), count);
        } else if (count == 0 || errno != EINTR) {
            socket_ = Descriptor();
        }
    }
}

std::optional<Json> Channel::take_message() {
    uint64_t size = 0;
    if (received_.size() < sizeof size) return std::nullopt;
    std::memcpy(&size, received_.data(), sizeof size);
    if (received_.size() < size) return std::nullopt;
    Json message = Json::from_msgpack(received_.data() + sizeof size, received_.data() + size);
    received_.erase(0, size);
    return message;
}

Json pack(const Span& span) {
    if (!span) return nullptr;
    // No report quotes further than this past the place, and a line may be megabytes long.
    constexpr size_t most_context = 1000;
    const uint32_t start = span.column() - 1;
    const std::string_view line = span.file->line_text(span.line()).substr(0, start + most_context);
    return {span.file->name(), line, span.line(), start, span.length};
}

Span unpack_span(const Json& packed) {
    if (packed.is_null()) return {};
    return {std::make_shared<SourceFile>(packed[0].get<std::string>(), packed[1].get<std::string>(),
                                         packed[2].get<uint32_t>()),
            packed[3].get<uint32_t>(), packed[4].get<uint32_t>()};
}

Json pack(const Diagnostic& diagnostic) {
    Json remarks = Json::array();
    for (const Remark& remark : diagnostic.remarks) {
        remarks.push_back({remark.kind, remark.message, pack(remark.span)});
    }
    return {diagnostic.severity,   diagnostic.code.name(), diagnostic.message,
            pack(diagnostic.span), std::move(remarks),     diagnostic.status};
}

Diagnostic unpack_diagnostic(const Json& packed) {
    std::vector<Remark> remarks;
    for (const Json& remark : packed[4]) {
        remarks.push_back(
            {remark[0].get<Remark::Kind>(), remark[1].get<std::string>(), unpack_span(remark[2])});
    }
    return {packed[0].get<Severity>(),    Code::named(packed[1].get<std::string>()).value(),
            packed[2].get<std::string>(), unpack_span(packed[3]),
            std::move(remarks),           packed[5].get<ExitStatus>()};
}

Json pack(const Diagnostics& diagnostics) {
    Json all = Json::array();
    for (const Diagnostic& each : diagnostics.all()) all.push_back(pack(each));
    return {{"all", std::move(all)}, {"unchecked", diagnostics.unchecked()}};
}

Diagnostics unpack_diagnostics(const Json& packed) {
    Diagnostics diagnostics;
    for (const Json& each : packed["all"]) diagnostics.add(unpack_diagnostic(each));
    for (const Json& each : packed["unchecked"]) diagnostics.not_checked(each.get<std::string>());
    return diagnostics;
}

}  // namespace clpipe
