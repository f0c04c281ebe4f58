#include <vector>

#include "asdops/params/export_weight.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::ExportWeightOp {
using namespace ProductWorkloads;
namespace {

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec weight = DrawGgufWeight(source, TENSOR_FORMAT_Q4_K);
    return {AsdOps::OpParam::ExportWeight(), {weight}, "Q4_K " + Describe(weight.CallDesc().dims)};
}

std::vector<Workload> Workloads() { return {{"", TENSOR_DTYPE_FLOAT, 1, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(ExportWeightOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::ExportWeightOp
