#pragma once

// How an operation with a paged KV cache is recorded. One call uses only a few pages, so a recording keeps only those.

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "mki/launch_param.h"
#include "mki/utils/function_ref.h"

namespace Mki {

/// Gives the elements of an integer input, row-major.
using IntegerReader = FunctionRef<Result<std::vector<int64_t>>(size_t input)>;

/// The pages that a call uses, renumbered from 0.
struct PageSelection {
    std::vector<int64_t> pages = {};     ///< The old number of each page that is kept.
    std::vector<int64_t> addresses = {}; ///< The elements that replace those of the address input.
};

/// Gives pages new numbers in the order of their first use. A page that is out of range keeps its number.
class PageRenumbering {
public:
    PageRenumbering(int64_t pageCount, std::vector<int64_t> &kept) : pageCount_(pageCount), kept_(kept) {}

    int64_t operator()(int64_t page)
    {
        if (page < 0 || page >= pageCount_) {
            return page;
        }
        const auto [entry, isNew] = numbers_.emplace(page, std::ssize(kept_));
        if (isNew) {
            kept_.push_back(page);
        }
        return entry->second;
    }

private:
    int64_t pageCount_;
    std::vector<int64_t> &kept_;
    std::unordered_map<int64_t, int64_t> numbers_;
};

struct PagedCache {
    std::span<const size_t> caches; ///< The inputs whose first axis counts pages. Some may be absent.
    size_t addresses;               ///< The input that refers to pages.
    bool areOutputs;                ///< Whether the caches come back as the outputs.
    /// Keeps the pages that a valid call uses. An address that was out of range stays so.
    Result<PageSelection> (*select)(const LaunchParam &, IntegerReader);
};

} // namespace Mki
