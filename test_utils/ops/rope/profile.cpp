#include <algorithm>
#include <vector>

#include "asdops/params/rope.h"
#include "test_utils/ops/shared/row_workloads.h"

namespace Mki::Test::RopeOp {
using namespace RowWorkloads;
namespace {

using AsdOps::OpParam::Rope;

DrawnCall DrawWorkload(ShapeSource &source, Rope::Pairing pairing)
{
    constexpr int64_t kPositions = 4096;
    const auto [q, k] = Projections(source, source.OneOf({1, 3, 4, 7}));
    const int64_t pairs = q.desc.dims[2] / (source.OneIn(4) ? 4 : 2);
    const TensorSpec table = {{.dtype = TENSOR_DTYPE_FLOAT, .dims = {kPositions, pairs}}, RandomSource()};
    return {Rope{pairing},
            {q, k, table, table, source.Indices({q.desc.dims[0]}, kPositions)},
            StrCat(Describe(q), " and ", Describe(k.desc.dims), ", ", pairs, " pairs")};
}

std::vector<Workload> Workloads() { return EachFunction<Rope::Pairing>(kFloatDtypes, 2, DrawWorkload); }

// Of the tables, only one row for each token is read.
void CountRowsRead(const GoldenContext &context, Cost &cost)
{
    const Dims &table = context.hostInTensors[2].desc.dims;
    const int64_t unread = std::max<int64_t>(table[0] - context.hostInTensors[4].Numel(), 0);
    cost.bytesRead -= 2 * unread * table[1] * ElementSize(TENSOR_DTYPE_FLOAT);
}

} // namespace

MKI_EXPORT_PROFILE(RopeOperation, .accuracy = Always<Accuracy::SUM>, .adjustCost = CountRowsRead,
                   .workloads = Workloads)

} // namespace Mki::Test::RopeOp
