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
                const TensorSpec weight = DrawImportedWeight(source, format);
                return DrawnCall{
                    ImportWeight{kind}, {{weight.desc, RandomSource{0, UINT8_MAX}}}, Describe(weight.CallDesc().dims)};
            }};
}

DrawnCall DrawIntegers(ShapeSource &source)
{
    constexpr int64_t kGroupSize = 128;
    const Dims dims = ShapeOfWeight(source, source.Elements());
    const int64_t groups = TimesIn(dims[1], kGroupSize);
    const TensorSpec codes = {{.dtype = TENSOR_DTYPE_UINT8, .dims = {dims[0], groups * kGroupSize / 2}},
                              RandomSource{0, UINT8_MAX}};
    return {ImportWeight{ImportWeight::SOURCE_INT4},
            {codes, source.Dense({dims[0], groups})},
            Describe(Dims{dims[0], groups * kGroupSize})};
}

std::vector<Workload> Workloads()
{
    return {WorkloadOf(ImportWeight::SOURCE_Q8_0, TENSOR_FORMAT_Q8_0),
            WorkloadOf(ImportWeight::SOURCE_Q4_K, TENSOR_FORMAT_Q4_K),
            {"INT4", kFloatDtypes, 1, DrawIntegers}};
}

} // namespace

MKI_EXPORT_PROFILE(ImportWeightOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::ImportWeightOp
