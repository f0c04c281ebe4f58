#include <vector>

#include "asdops/params/export_weight.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::ExportWeightOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::ExportWeight;

DrawnCall DrawGguf(ShapeSource &source)
{
    const TensorSpec weight = DrawImportedWeight(source, TENSOR_FORMAT_Q4_K);
    return {ExportWeight(), {weight}, Describe(weight.CallDesc().dims)};
}

DrawnCall DrawNative(ShapeSource &source)
{
    TensorSpec weight = source.Dense(ShapeOfWeight(source, source.Elements()));
    weight.pack.emplace();
    return {ExportWeight(), {weight}, Describe(weight)};
}

std::vector<Workload> Workloads()
{
    return {{"Q4_K", TENSOR_DTYPE_FLOAT, 1, DrawGguf}, {"NATIVE", kFloatDtypes, 1, DrawNative}};
}

} // namespace

MKI_EXPORT_PROFILE(ExportWeightOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::ExportWeightOp
