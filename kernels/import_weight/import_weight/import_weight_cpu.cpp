#include <atomic>

#include "kernels/import_weight/import_weight/importers.h"

namespace AsdOps::ImportWeightOp {
namespace {

// Rows are the inner loop, so that each cache line of the result is written at once.
template <class Importer>
[[gnu::flatten]] BadZero ImportPanel(const ImportWeightTilingData tiling, const ImportOperands operands, int64_t panel)
{
    constexpr int64_t kRows = Mki::PackedLayout::kPanelColumns;
    const int64_t expert = panel / tiling.layout.panels;
    const int64_t firstRow = panel % tiling.layout.panels * kRows;
    BadZero first;
    for (int64_t chunk = 0; chunk < tiling.layout.chunks; ++chunk) {
        for (int64_t row = firstRow; row < firstRow + kRows; ++row) {
            if (const BadZero bad = ImportChunk<Importer>(tiling, operands, expert, row, chunk);
                bad.exists && !first.exists) {
                first = bad;
            }
        }
    }
    return first;
}

} // namespace

Mki::Status ImportWeightOnCpu(const Mki::KernelArgs &args)
{
    const auto &tiling = args.Tiling<ImportWeightTilingData>();
    const auto operands = ImportOperands::Of(args);
    BadZero (*importPanel)(ImportWeightTilingData, ImportOperands, int64_t) = nullptr;
    VisitImporter(args.launch, [&]<class Importer>() { importPanel = ImportPanel<Importer>; });
    std::atomic<int64_t> firstBad = tiling.panels;
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        for (int64_t panel = begin; panel < end; ++panel) {
            int64_t known = importPanel(tiling, operands, panel).exists ? firstBad.load() : panel;
            while (panel < known && !firstBad.compare_exchange_weak(known, panel)) {
            }
        }
    });
    // The first bad panel is imported again for its message, which then does not depend on the threads.
    return firstBad == tiling.panels ? Mki::Status() : importPanel(tiling, operands, firstBad).As(&kBadZero).ToStatus();
}

} // namespace AsdOps::ImportWeightOp
