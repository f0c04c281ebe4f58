#include "tools/bench/streaming.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/streaming.cpp"
#include <hwy/foreach_target.h> // must come first

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace Mki::Tools::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<uint32_t, AsdOps::kCacheLineBytes / sizeof(uint32_t)>;
using Vector = hn::Vec<Words>;

// Stores never write zeros, because some processors drop a store of zeros over zeros.
constexpr uint8_t kFiller = 0x5A;

// Sums `Inputs` consecutive ranges of `lines` cache lines side by side, as a kernel reads its inputs: hardware
// prefetchers follow several ranges faster than one. `use` gets each sum and its byte offset.
template <int64_t Inputs, class Use> HWY_INLINE void ForEachSum(const std::byte *from, int64_t lines, const Use &use)
{
    const int64_t bytes = lines * AsdOps::kCacheLineBytes;
    const auto step = static_cast<int64_t>(hn::Lanes(Words()) * sizeof(uint32_t));
    HWY_UNROLL(4)
    for (int64_t offset = 0; offset < bytes; offset += step) {
        Vector sum = hn::Set(Words(), kFiller);
        for (int64_t input = 0; input < Inputs; ++input) {
            sum = hn::Add(sum, hn::Load(Words(), reinterpret_cast<const uint32_t *>(from + (input * bytes) + offset)));
        }
        use(sum, offset);
    }
}

// Writes `lines` cache lines, each the sum of `Inputs` lines that it reads, and takes them off `work`.
template <int64_t Inputs> HWY_INLINE void Move(StreamingWork &work, int64_t lines)
{
    const auto at = [to = work.to](int64_t offset) { return reinterpret_cast<uint32_t *>(to + offset); };
    if (work.stores == Stores::NON_TEMPORAL) {
        ForEachSum<Inputs>(work.from, lines,
                           [at](Vector sum, int64_t offset) HWY_ATTR { hn::Stream(sum, Words(), at(offset)); });
    } else if (work.stores == Stores::PLAIN || Inputs > 1) {
        ForEachSum<Inputs>(work.from, lines,
                           [at](Vector sum, int64_t offset) HWY_ATTR { hn::Store(sum, Words(), at(offset)); });
    } else if (Inputs == 1) {
        std::memcpy(work.to, work.from, lines * AsdOps::kCacheLineBytes);
    } else {
        std::memset(work.to, kFiller, lines * AsdOps::kCacheLineBytes);
    }
    work.from += Inputs * lines * AsdOps::kCacheLineBytes;
    work.linesRead -= Inputs * lines;
    work.to += lines * AsdOps::kCacheLineBytes;
    work.linesWritten -= lines;
}

template <int64_t Inputs> HWY_INLINE void Read(StreamingWork &work)
{
    const int64_t lines = work.linesRead / Inputs;
    Vector total = hn::Zero(Words());
    ForEachSum<Inputs>(work.from, lines, [&total](Vector sum, int64_t) HWY_ATTR { total = hn::Xor(total, sum); });
    hwy::PreventElision(hn::ReduceSum(Words(), total));
    work.from += Inputs * lines * AsdOps::kCacheLineBytes;
    work.linesRead -= Inputs * lines;
}

void StreamOnTarget(StreamingWork work)
{
    if (work.stores != Stores::LIBC) { // if there are more reads than writes, some writes take two reads
        Move<2>(work, std::clamp<int64_t>(work.linesRead - work.linesWritten, 0, work.linesWritten));
    }
    Move<1>(work, std::min(work.linesRead, work.linesWritten));
    Move<0>(work, work.linesWritten);
    Read<8>(work);
    Read<1>(work);
    if (work.stores == Stores::NON_TEMPORAL) {
        hwy::FlushStream();
    }
}

} // namespace
} // namespace Mki::Tools::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace Mki::Tools {

HWY_EXPORT(StreamOnTarget);

void StreamLines(const StreamingWork &work) { HWY_DYNAMIC_DISPATCH(StreamOnTarget)(work); }

} // namespace Mki::Tools
#endif
