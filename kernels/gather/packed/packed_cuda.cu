#include "kernels/common/cuda/packet.cuh"
#include "kernels/gather/packed/tiling/packed_tiling.h"

namespace AsdOps::GatherOp {
using namespace Mki;
namespace {

__global__ void PackedGatherKernel(const PackedGatherTilingData tiling, const Quant::AnyPackedWeight x,
                                   const void *indices, float *y)
{
    for (int64_t i = GridThread(); i < tiling.indices.elements * tiling.pieces; i += GridThreads()) {
        tiling.GatherPiece(x, indices, y, i / tiling.pieces, i % tiling.pieces);
    }
}

} // namespace

Status PackedGatherOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<PackedGatherTilingData>();
    MKI_RETURN_IF_ERROR(CheckValuesOnCuda(args, tiling.indices, args.In(INDICES), kBadIndex));
    return Launch(PackedGatherKernel, tiling.launch, args, tiling,
                  Quant::AnyPackedWeight::Of(args.launch.GetInTensor(X)), args.In<void>(INDICES), args.Out<float>(0));
}

} // namespace AsdOps::GatherOp
