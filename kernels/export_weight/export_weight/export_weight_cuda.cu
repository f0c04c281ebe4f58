#include "kernels/common/cuda/packet.cuh"
#include "kernels/export_weight/export_weight/exporters.h"

namespace AsdOps::ExportWeightOp {
using namespace Mki;
namespace {

template <class Exporter>
__global__ void ExportKernel(const ExportWeightTilingData tiling, const AnyPackedWeight weight, void *codes)
{
    for (int64_t i = GridThread(); i < tiling.allRows * tiling.blocks; i += GridThreads()) {
        Exporter::Export(tiling, weight, codes, i / tiling.blocks, i % tiling.blocks);
    }
}

} // namespace

Status ExportWeightOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<ExportWeightTilingData>();
    Status status;
    VisitExporter(args.launch.GetInDesc(PACKED), [&]<class Exporter>() {
        status = Launch(ExportKernel<Exporter>, tiling.launch, args, tiling,
                        AnyPackedWeight::Of(args.launch.GetInTensor(PACKED)), args.Out<void>(0));
    });
    return status;
}

} // namespace AsdOps::ExportWeightOp
