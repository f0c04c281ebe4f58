#include "kernels/common/work_split.h"

#include "kernels/common/extents.h"

namespace AsdOps {
using namespace Mki;

WorkSplit SplitWork(int64_t items, double bytesPerItem, const Target &target, int64_t multiple)
{
    // A fork and join takes a microsecond or two, in which a core moves about this much within its own cache.
    constexpr double kLeastTaskBytes = 64 * 1024;
    if (items == 0) {
        return {};
    }
    const double worthwhile = static_cast<double>(items) * bytesPerItem / kLeastTaskBytes;
    if (worthwhile < 2 || target.workers == 1) {
        return {items, 1, items};
    }
    const auto wanted = static_cast<int64_t>(std::min<double>(worthwhile, target.workers));
    const int64_t itemsPerTask = RoundUp(CeilDiv(items, wanted), multiple);
    return {items, CeilDiv(items, itemsPerTask), itemsPerTask};
}

bool ShouldStream(double trafficBytes, const Target &target)
{
    return trafficBytes >= 0.5 * static_cast<double>(target.cacheBytes);
}

} // namespace AsdOps
