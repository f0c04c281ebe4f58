#include "asdops/params/rope.h"
#include "kernels/common/shapes.h"
#include "kernels/rope/rope/rope_kernels.h"
#include "mki/operation.h"

namespace AsdOps::RopeOp {
using namespace Mki;
using OpParam::Rope;
namespace {

Status CheckHeads(const LaunchParam &launch)
{
    const TensorDesc &q = launch.GetInDesc(Q);
    if (q.Rank() != 3) {
        return InvalidArgument("q has dims ", q.dims, ", needs [T, H, D]");
    }
    if (launch.HasInTensor(K)) {
        if (const Dims &k = launch.GetInDesc(K).dims; k.size() != 3 || k[0] != q.dims[0] || k[2] != q.dims[2]) {
            return InvalidArgument("k has dims ", k, ", needs [", q.dims[0], ", Hk, ", q.dims[2], "] to match q");
        }
    }
    return ExpectDtype(launch, K, "k", q.dtype);
}

Status CheckAngles(const LaunchParam &launch)
{
    const Dims &q = launch.GetInDesc(Q).dims;
    const Dims &cos = launch.GetInDesc(COS).dims;
    if (cos.size() != 2 || cos[1] > q[2] / 2) {
        return InvalidArgument("cos has dims ", cos, ", needs [P, R/2] with R at most the head size, ", q[2]);
    }
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, COS, "cos", TENSOR_DTYPE_FLOAT));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, SIN, "sin", TENSOR_DTYPE_FLOAT, cos, "those of cos"));
    return ExpectTensor(launch, POSITIONS, "positions", kIndexDtypes, {q[0]}, "one for each token");
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    if (launch.GetParam<Rope>().pairing == Rope::ROPE_UNDEFINED) {
        return InvalidArgument("pairing is ROPE_UNDEFINED, needs ROPE_HALVES or ROPE_NEIGHBOURS");
    }
    MKI_RETURN_IF_ERROR(CheckHeads(launch));
    MKI_RETURN_IF_ERROR(CheckAngles(launch));
    for (const size_t input : {Q, K}) {
        if (launch.HasInTensor(input)) {
            shapes.push_back({launch.GetInDesc(input).dtype, launch.GetInDesc(input).dims});
        }
    }
    return {};
}

constexpr KernelFamily kRope = Family<RopeTilingData>(
    "rope", nullptr, RopeTiling, {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec RopeOperation()
{
    return {.name = "RopeOperation",
            .param = &kParamTypeOf<Rope>,
            .inputs = {{"q"}, {"k", true}, {"cos"}, {"sin"}, {.name = "positions", .isIndex = true}},
            .inferShape = InferShape,
            .inPlace = {{Q, Q}, {K, K}},
            .kernels = {{"RopeKernel", &kRope, {.inputs = {kFloatDtypes}}, RopeOnCpu, MKI_CUDA_KERNEL(RopeOnCuda)}}};
}

} // namespace AsdOps::RopeOp
