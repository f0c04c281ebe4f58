#include <vector>

#include "asdops/params/import_weight.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::ImportWeightOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::ImportWeight;

Workload WorkloadOf(ImportWeight::Source kind, TensorFormat format)
{
    return {std::string(InfoOf(format).name), TENSOR_DTYPE_UINT8, 1, [=](ShapeSource &source) {
                const TensorSpec weight = DrawGgufWeight(source, format);
                return DrawnCall{
                    ImportWeight{kind}, {{weight.desc, RandomSource{0, UINT8_MAX}}}, Describe(weight.CallDesc().dims)};
            }};
}

std::vector<Workload> Workloads()
{
    return {WorkloadOf(ImportWeight::SOURCE_Q8_0, TENSOR_FORMAT_Q8_0),
            WorkloadOf(ImportWeight::SOURCE_Q4_K, TENSOR_FORMAT_Q4_K)};
}

} // namespace

MKI_EXPORT_PROFILE(ImportWeightOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::ImportWeightOp
