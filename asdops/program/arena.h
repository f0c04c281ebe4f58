#pragma once

#include <cstddef>
#include <span>

#include "mki/export.h"
#include "mki/status.h"

namespace Mki::Detail {

/// Memory that is in use from one node to another, both included.
struct Lifetime {
    size_t bytes = 0;
    size_t firstNode = 0;
    size_t lastNode = 0;
    size_t offset = 0;
};

/// Gives each an aligned offset, so that no two in use together overlap, and returns the size of the whole.
MKI_INTERNAL_API Result<size_t> PackByLifetime(std::span<Lifetime> lifetimes);

} // namespace Mki::Detail
