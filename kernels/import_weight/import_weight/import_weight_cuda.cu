#include "kernels/common/cuda/packet.cuh"
#include "kernels/import_weight/import_weight/importers.h"

namespace AsdOps::ImportWeightOp {
using namespace Mki;
namespace {

template <class Importer>
__global__ void ImportKernel(const ImportWeightTilingData tiling, const ImportOperands operands,
                             const DataErrorKind *badZero, ErrorRecord *errors)
{
    constexpr int64_t kRows = PackedLayout::kPanelColumns;
    const PackedLayout &layout = tiling.layout;
    for (int64_t i = GridThread(); i < tiling.panels * layout.chunks * kRows; i += GridThreads()) {
        const int64_t panel = i / kRows / layout.chunks;
        const BadZero bad = ImportChunk<Importer>(tiling, operands, panel / layout.panels,
                                                  panel % layout.panels * kRows + i % kRows, i / kRows % layout.chunks);
        if (bad.exists) {
            Report(errors, bad.As(badZero));
        }
    }
}

} // namespace

Status ImportWeightOnCuda(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<ImportWeightTilingData>();
    Status status;
    VisitImporter(args.launch, [&]<class Importer>() {
        status = Launch(ImportKernel<Importer>, tiling.launch, args, tiling, ImportOperands::Of(args), &kBadZero,
                        args.run.stream->GetErrorRecord());
    });
    return status;
}

} // namespace AsdOps::ImportWeightOp
