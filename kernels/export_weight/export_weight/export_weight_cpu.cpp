#include "kernels/export_weight/export_weight/exporters.h"

namespace AsdOps::ExportWeightOp {

Mki::Status ExportWeightOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<ExportWeightTilingData>();
    const auto weight = AnyPackedWeight::Of(args.launch.GetInTensor(PACKED));
    decltype(&FloatExporter<float>::Export) exportBlock = nullptr;
    VisitExporter(args.launch.GetInDesc(PACKED), [&]<class Exporter>() { exportBlock = Exporter::Export; });
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
            for (int64_t block = 0; block < tiling.blocks; ++block) {
                exportBlock(tiling, weight, args.Out(0), row, block);
            }
        }
    });
    return {};
}

} // namespace AsdOps::ExportWeightOp
