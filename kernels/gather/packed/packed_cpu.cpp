#include "kernels/gather/packed/tiling/packed_tiling.h"

namespace AsdOps::GatherOp {

Mki::Status PackedGatherOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<PackedGatherTilingData>();
    const auto x = Quant::AnyPackedWeight::Of(args.launch.GetInTensor(X));
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        for (int64_t position = begin; position < end; ++position) {
            for (int64_t piece = 0; piece < tiling.pieces; ++piece) {
                tiling.GatherPiece(x, args.In(INDICES), args.Out<float>(0), position, piece);
            }
        }
    });
    return CheckValuesOnCpu(tiling.indices, args.In(INDICES), kBadIndex);
}

} // namespace AsdOps::GatherOp
