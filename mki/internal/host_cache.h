#pragma once

// Internal: the size of the processor's L3 cache, as Linux describes it.

#include <cstdint>
#include <filesystem>
#include <optional>

#include "mki/export.h"

namespace Mki::Detail {

/// Returns the L3 that `threads` threads can count on: the size of one L3 times the number whose CPUs they fill. The C
/// library gives the sum over a socket, which on AMD's processors is up to twelve times as much. /sys is looked for
/// under `root`.
MKI_INTERNAL_API std::optional<int64_t> L3Bytes(int32_t threads, const std::filesystem::path &root = "/");

} // namespace Mki::Detail
