#include <vector>

#include "asdops/params/activation.h"
#include "test_utils/profile.h"

namespace Mki::Test::ActivationOp {
namespace {

using AsdOps::OpParam::Activation;

DrawnCall DrawWorkload(ShapeSource &source, Activation::ActivationType type)
{
    Dims dims = source.Shape();
    if (type == Activation::ACTIVATION_SWIGLU || type == Activation::ACTIVATION_GEGLU ||
        type == Activation::ACTIVATION_GEGLU_ERF) {
        dims.back() += dims.back() % 2;
    }
    const TensorSpec x = source.View(dims);
    return {Activation{type}, {x}, Describe(x)};
}

std::vector<Workload> Workloads() { return EachFunction<Activation::ActivationType>(kFloatDtypes, 1, DrawWorkload); }

} // namespace

MKI_EXPORT_PROFILE(ActivationOperation, .accuracy = Always<Accuracy::APPROXIMATE>, .workloads = Workloads)

} // namespace Mki::Test::ActivationOp
