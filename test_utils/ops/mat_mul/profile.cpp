#include <algorithm>
#include <utility>
#include <vector>

#include "asdops/params/mat_mul.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::MatMulOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::MatMul;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const int64_t batch = source.OneIn(3) ? source.Magnitude(2, source.Elements() / 16) : 1;
    const Dims weight = ShapeOfWeight(source, TimesIn(source.Elements(), batch));
    const int64_t n = weight[0];
    const int64_t k = weight[1];
    const int64_t anyRows = RowsAgainst(source, batch * n * k);
    const int64_t m = batch > 1 ? std::min(anyRows, std::max(n, k)) : anyRows;
    const MatMul param = {source.OneIn(6), source.OneIn(3)};
    const auto operand = [&](int64_t rows, int64_t columns, bool isTransposed) {
        if (isTransposed) {
            std::swap(rows, columns);
        }
        return source.Dense(batch > 1 ? Dims{batch, rows, columns} : Dims{rows, columns}, -1, 1);
    };
    const bool hasBias = batch == 1 && source.OneIn(3);
    return {
        param,
        {operand(m, k, param.transposeA), operand(k, n, param.transposeB), hasBias ? source.Dense({n}) : TensorSpec()},
        StrCat(batch > 1 ? StrCat(batch, " of ") : "", m, "x", k, param.transposeA ? " transposed" : "", " by ", k, "x",
               n, param.transposeB ? " transposed" : "", hasBias ? " with a bias" : "")};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 6, DrawWorkload}}; }

void CountProducts(const GoldenContext &context, Cost &cost)
{
    const TensorDesc &a = context.hostInTensors[0].desc;
    const int64_t depth = a.dims[a.Rank() - (context.opDesc.specificParam.Get<MatMul>().transposeA ? 2 : 1)];
    cost.multiplyAdds = context.hostOutTensors[0].Numel() * depth;
    cost.factors = FactorsOf(a, context.hostInTensors[1].desc);
}

} // namespace

MKI_EXPORT_PROFILE(MatMulOperation, .accuracy = Always<Accuracy::SUM>, .adjustCost = CountProducts,
                   .workloads = Workloads)

} // namespace Mki::Test::MatMulOp
