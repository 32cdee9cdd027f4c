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

}  // namespace clpipe
