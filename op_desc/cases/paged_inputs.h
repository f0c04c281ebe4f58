#pragma once

// Internal: which operations take a paged cache, of which one call uses only a few pages.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mki/operation.h"

namespace Mki::Detail {

/// The elements of an integer input, row-major.
using IntegerReader = FunctionRef<Result<std::vector<int64_t>>(size_t input)>;

/// A call with its pages numbered afresh.
struct PageSelection {
    std::vector<int64_t> pages = {};     ///< The old number of each page that is kept.
    std::vector<int64_t> addresses = {}; ///< The elements that replace those of the address input.
};

struct PagedInputs {
    std::array<size_t, 2> caches; ///< Their first axis counts pages.
    size_t addresses;             ///< The input that refers to pages.
    bool areOutputs;              ///< Whether the caches come back as the outputs.
    /// Keeps the pages that a valid call uses. An address that was out of range stays so.
    Result<PageSelection> (*select)(const LaunchParam &, IntegerReader);
};

/// Null for an operation without a paged cache.
const PagedInputs *PagedInputsOf(const Operation &operation);

} // namespace Mki::Detail
