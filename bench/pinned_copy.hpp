#pragma once

#include "cub_peers.hpp"

namespace bench::plain {

/// Pins a copy of `host` beforehand. The work sends that to the device, and waits.
Work pinned_upload(const void* host, void* device, std::size_t bytes);

}  // namespace bench::plain
