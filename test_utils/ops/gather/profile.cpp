#include <algorithm>
#include <unordered_set>
#include <vector>

#include "asdops/params/gather.h"
#include "test_utils/host_tensor.h"
#include "test_utils/ops/shared/move_workloads.h"

namespace Mki::Test::GatherOp {
using namespace MoveWorkloads;
namespace {

using AsdOps::OpParam::Gather;

// Most are lookups of rows. Either the table or the result is the larger.
DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = source.Shape();
    const int64_t axis = source.OneIn(2) ? 0 : source.Axis(dims);
    const int64_t fewer = source.Magnitude(TimesIn(dims[axis], 64), dims[axis]);
    const bool isTableLarger = source.OneIn(2);
    const TensorSpec x = source.View(With(dims, axis, isTableLarger ? dims[axis] : fewer));
    const int64_t count = isTableLarger ? fewer : dims[axis];
    return {Gather{axis},
            {x, source.Indices({count}, x.desc.dims[axis])},
            StrCat(count, " from ", Describe(x), ", axis ", axis)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 3, DrawWorkload}}; }

// It reads the indices, and each slice that they name once.
void CountNamedSlices(const GoldenContext &context, Cost &cost)
{
    const auto &param = context.opDesc.specificParam.Get<Gather>();
    const TensorDesc &x = context.hostInTensors[0].desc;
    const Tensor &indices = context.hostInTensors[1];
    const int64_t slices = x.dims[param.axis < 0 ? param.axis + x.Rank() : param.axis];
    const HostTensor packed = *RowMajor(indices);
    std::unordered_set<int64_t> named;
    VisitDtype<kIndexDtypes>(indices.desc.dtype, [&]<class Index>() {
        for (const int64_t given : StorageOf<Index>(packed)) {
            const int64_t index = param.wrapNegative && given < 0 ? given + slices : given;
            if (index >= 0 && index < slices) {
                named.insert(index);
            }
        }
    });
    const int64_t sliceBytes =
        slices == 0 ? 0 : (x.IsPacked() ? DistinctBytes(x) : x.Numel() * ElementSize(x.dtype)) / slices;
    cost.bytesRead = std::min(cost.bytesRead, DistinctBytes(indices.desc) + std::ssize(named) * sliceBytes);
}

} // namespace

MKI_EXPORT_PROFILE(GatherOperation, .accuracy = Always<Accuracy::MOVED>, .adjustCost = CountNamedSlices,
                   .workloads = Workloads)

} // namespace Mki::Test::GatherOp
