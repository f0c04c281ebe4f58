#include "asdops/program/arena.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "mki/memory.h"

namespace Mki::Detail {

// Greedy first fit: the largest tensor is placed first, and each goes into the lowest gap that holds it. Small tensors
// then fill the gaps that large ones leave.
Result<size_t> PackByLifetime(std::span<Lifetime> lifetimes)
{
    constexpr size_t kMaxBytes = size_t{1} << 60;
    std::vector<Lifetime *> waiting;
    for (Lifetime &lifetime : lifetimes) {
        if (lifetime.bytes != 0) {
            waiting.push_back(&lifetime);
        }
    }
    std::ranges::stable_sort(waiting, std::greater(), &Lifetime::bytes);

    std::vector<Lifetime> placed; // by offset
    size_t total = 0;
    for (Lifetime *next : waiting) {
        next->offset = 0;
        for (const Lifetime &other : placed) {
            if (other.offset >= next->offset + next->bytes) {
                break;
            }
            if (other.firstNode <= next->lastNode && next->firstNode <= other.lastNode) {
                const size_t end = other.offset + other.bytes;
                next->offset = std::max(next->offset, end + -end % Buffer::kAlignment);
            }
        }
        total = std::max(total, next->offset + next->bytes);
        if (total > kMaxBytes) {
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "the intermediates overflow the limit of 2^60 bytes");
        }
        placed.insert(std::ranges::upper_bound(placed, next->offset, {}, &Lifetime::offset), *next);
    }
    return total;
}

} // namespace Mki::Detail
