#include "tools/bench/limit.h"

#include <algorithm>
#include <memory>
#include <set>

#include "kernels/common/extents.h"
#include "mki/threads.h"
#include "tools/bench/rotation.h"
#include "tools/bench/streaming.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

using SharedBuffer = std::shared_ptr<const Buffer>;

Result<SharedBuffer> AllocateShared(int64_t bytes, const Device &device)
{
    MKI_ASSIGN_OR_RETURN(Buffer buffer, Buffer::Allocate(bytes, device));
    if (device.IsCpu()) { // untouched pages are all one page of zeros, which never leaves the cache
        std::fill_n(buffer.Data(), buffer.Size(), std::byte{1});
    }
    return std::make_shared<const Buffer>(std::move(buffer));
}

const char *NameOf(Stores stores)
{
    switch (stores) {
    case Stores::PLAIN: return "plain stores";
    case Stores::NON_TEMPORAL: return "non-temporal stores";
    case Stores::LIBC: break;
    }
    return "memcpy and memset";
}

std::vector<StreamingWork> ShareOut(const StreamingWork &whole, int32_t threads)
{
    std::vector<StreamingWork> shares;
    for (int64_t i = 0; i < threads; ++i) {
        const auto start = [threads](int64_t lines, int64_t share) { return lines * share / threads; };
        const auto count = [&](int64_t lines) { return start(lines, i + 1) - start(lines, i); };
        const int64_t firstRead = start(whole.linesRead, i);
        // In place, each thread writes over lines that it reads.
        const int64_t firstWritten = whole.to == whole.from ? firstRead : start(whole.linesWritten, i);
        shares.push_back({whole.from + (firstRead * AsdOps::kCacheLineBytes), count(whole.linesRead),
                          whole.to + (firstWritten * AsdOps::kCacheLineBytes), count(whole.linesWritten),
                          whole.stores});
    }
    return shares;
}

// Each method reads and writes as many bytes as the call, so that its working set sits in the same cache level.
Result<std::vector<Limit>> WaysToStream(const Demand &demand, int32_t workers, Stream &stream)
{
    const int64_t linesRead = (demand.traffic.bytesRead + AsdOps::kCacheLineBytes - 1) / AsdOps::kCacheLineBytes;
    const int64_t linesWritten = (demand.traffic.bytesWritten + AsdOps::kCacheLineBytes - 1) / AsdOps::kCacheLineBytes;
    const int64_t allRead = demand.copies * linesRead;
    MKI_ASSIGN_OR_RETURN(const SharedBuffer memory,
                         AllocateShared((allRead + linesWritten) * AsdOps::kCacheLineBytes, {}));
    std::byte *to = memory->Data() + (demand.isInPlace ? 0 : allRead * AsdOps::kCacheLineBytes);
    const auto turns = std::make_shared<RoundRobin>(demand.copies);
    std::vector<Limit> ways;
    for (const int32_t threads : std::set{1, workers}) {
        for (const Stores stores : {Stores::PLAIN, Stores::NON_TEMPORAL, Stores::LIBC}) {
            if (stores == Stores::LIBC && demand.isInPlace) {
                continue;
            }
            const auto work = [memory, threads, turns, linesRead,
                               shares = ShareOut({memory->Data(), linesRead, to, linesWritten, stores}, threads)] {
                const int64_t skipped = static_cast<int64_t>(turns->Next()) * linesRead * AsdOps::kCacheLineBytes;
                ParallelFor(nullptr, threads, threads, [&shares, skipped](int64_t task) {
                    StreamingWork share = shares[task];
                    share.from += skipped;
                    StreamLines(share);
                });
                return Status();
            };
            ways.push_back({StrCat("streaming with ", NameOf(stores), " on ", CountOf(threads, "thread")),
                            Repeating(stream, work)});
        }
    }
    return ways;
}

// A copy reads and writes each byte, so half of the traffic is its size.
Result<Limit> CopyOnDevice(const Demand &demand, Stream &stream)
{
    const int64_t bytes =
        AsdOps::RoundUp((demand.traffic.bytesRead + demand.traffic.bytesWritten + 1) / 2, AsdOps::kCacheLineBytes);
    MKI_ASSIGN_OR_RETURN(const SharedBuffer from, AllocateShared(bytes * demand.copies, stream.GetDevice()));
    MKI_ASSIGN_OR_RETURN(const SharedBuffer to, AllocateShared(bytes * demand.copies, stream.GetDevice()));
    const auto copy = [from, to, bytes, turns = std::make_shared<RoundRobin>(demand.copies), &stream] {
        const int64_t skipped = static_cast<int64_t>(turns->Next()) * bytes;
        return CopyMemory(to->Data() + skipped, from->Data() + skipped, bytes, stream);
    };
    return Limit{"device-to-device copy", Replaying(stream, demand.copies, copy)};
}

Result<Limit> Quickest(const std::vector<Limit> &ways, double seconds)
{
    std::vector<Batch> batches(ways.size());
    std::ranges::transform(ways, batches.begin(), &Limit::batch);
    MKI_ASSIGN_OR_RETURN(const std::vector<Samples> samples, TimeInTurns(batches, seconds));
    return ways[std::ranges::min_element(samples, {}, Median) - samples.begin()];
}

Result<Limit> MemoryLimit(const Demand &demand, const Target &target, Stream &stream, double seconds)
{
    if (!target.IsCpu()) {
        return CopyOnDevice(demand, stream);
    }
    MKI_ASSIGN_OR_RETURN(const std::vector<Limit> ways, WaysToStream(demand, target.workers, stream));
    return Quickest(ways, seconds);
}

Result<Limit> ArithmeticLimit(MultiplyAdds all, int32_t workers, Stream &stream, double seconds)
{
    std::vector<Limit> ways;
    for (const int32_t threads : std::set{1, workers}) {
        const auto work = [threads, share = MultiplyAdds{all.count / threads, all.factors}] {
            ParallelFor(nullptr, threads, threads, [share](int64_t) { MultiplyAndAdd(share); });
            return Status();
        };
        ways.push_back(
            {StrCat(all.factors, " multiply-adds on ", CountOf(threads, "thread")), Repeating(stream, work)});
    }
    return Quickest(ways, seconds);
}

} // namespace

Result<std::vector<Limit>> FindLimits(const Demand &demand, const Target &target, Stream &stream, double seconds)
{
    std::vector<Limit> limits;
    if (demand.multiplyAdds.count != 0) {
        seconds /= 2;
        MKI_ASSIGN_OR_RETURN(limits.emplace_back(),
                             ArithmeticLimit(demand.multiplyAdds, target.workers, stream, seconds));
    }
    if (demand.traffic.bytesWritten != 0) {
        MKI_ASSIGN_OR_RETURN(limits.emplace_back(), MemoryLimit(demand, target, stream, seconds));
    }
    return limits;
}

} // namespace Mki::Tools
