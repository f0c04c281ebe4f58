#include <vector>

#include "asdops/params/pack_weight.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::PackWeightOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::PackWeight;

DrawnCall DrawWorkload(ShapeSource &source, PackWeight::Format format)
{
    const TensorSpec weight = source.Dense(ShapeOfWeight(source, source.Elements()), -1, 1);
    return {PackWeight{format}, {weight}, Describe(weight)};
}

std::vector<Workload> Workloads() { return EachFunction<PackWeight::Format>(kFloatDtypes, 1, DrawWorkload); }

} // namespace

MKI_EXPORT_PROFILE(PackWeightOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::PackWeightOp
