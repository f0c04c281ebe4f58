// Adds a kernel to ElewiseOperation, and the new SoftcapOperation.
#include "asdops/plugin.h"

#include <algorithm>

#include "asdops/params/elewise.h"
#include "kernels.h"
#include "kernels/common/extents.h"

namespace Example {
using namespace Mki;
namespace {

Verdict CheckFlat(const LaunchParam &launch)
{
    const bool isFlat = launch.GetInDesc(0).IsContiguous() && launch.GetOutDesc(0).IsContiguous();
    return isFlat ? Verdict::Accept() : Verdict::Refuse("input 0 or the output has gaps, needs none");
}

Verdict CheckScalarFactor(const LaunchParam &launch)
{
    const int64_t factors = launch.GetInDesc(1).Numel();
    return factors == 1 ? CheckFlat(launch) : Verdict::Refuse("input 1 has {0} elements, needs 1", factors);
}

Status TileFlat(const LaunchParam &launch, KernelInfo &info)
{
    constexpr int32_t kBlock = 256;
    const Target &target = launch.GetTarget();
    auto &tiling = info.NewTiling<FlatTiling>();
    tiling.count = launch.GetOutDesc(0).Numel();
    if (target.IsCpu()) {
        tiling.split = AsdOps::SplitWork(tiling.count, 2 * sizeof(float), target);
    } else {
        tiling.launch = {std::min(AsdOps::CeilDiv(tiling.count, kBlock), int64_t{8} * target.workers), kBlock};
    }
    return {};
}

constexpr Promises kPromises = {kOwnPromises, Promise::IN_PLACE, Promise::BATCH_INVARIANT};
constexpr KernelFamily kByScalar = Family<FlatTiling>("byScalar", CheckScalarFactor, TileFlat, kPromises);
constexpr KernelFamily kFlat = Family<FlatTiling>("flat", CheckFlat, TileFlat, kPromises);

KernelRow MulByScalarRow()
{
    return {.name = "MulByScalarF32Kernel",
            .family = &kByScalar,
            .signature = {.inputs = {TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT},
                          .variant = AsdOps::OpParam::Elewise::ELEWISE_MUL},
            .cpu = MulByScalarOnCpu,
            .cuda = MKI_CUDA_KERNEL(MulByScalarOnCuda)};
}

Status InferSoftcap(const LaunchParam &launch, Shapes &shapes)
{
    const float cap = launch.GetParam<Softcap>().cap;
    if (!std::isfinite(cap) || cap <= 0) {
        return InvalidArgument("cap is ", cap, ", needs a finite number above 0");
    }
    shapes.push_back({launch.GetInDesc(0).dtype, launch.GetInDesc(0).dims});
    return {};
}

OperationSpec SoftcapOperation()
{
    return {.name = "SoftcapOperation",
            .param = &kParamTypeOf<Softcap>,
            .inputs = {{"x"}},
            .inferShape = InferSoftcap,
            .inPlace = {{0, 0}},
            .kernels = {{"SoftcapF32Kernel",
                         &kFlat,
                         {.inputs = {TENSOR_DTYPE_FLOAT}},
                         SoftcapOnCpu,
                         MKI_CUDA_KERNEL(SoftcapOnCuda)}}};
}

Plugin Describe() { return {.operations = {SoftcapOperation()}, .kernels = {{"ElewiseOperation", MulByScalarRow()}}}; }

} // namespace

MKI_EXPORT_PLUGIN(Describe)

} // namespace Example
