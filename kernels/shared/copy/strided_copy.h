#pragma once

// The one copy behind the operations that only rearrange elements. Each of them describes a view, and nothing more.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/common/packet_walk.h"
#include "kernels/common/work_split.h"
#include "mki/kernel_table.h"

namespace AsdOps::Copy {

/// Which element of the source goes to which element of the destination.
struct CopyView {
    enum Operand : uint8_t { TO, FROM };

    Layout layout = {};  ///< The source's strides may be 0 or negative.
    int64_t width = 0;   ///< Bytes of an element.
    int64_t toStart = 0; ///< Where the first element is, in elements from the tensor's own first.
    int64_t fromStart = 0;

    /// All of `to`, with `from` broadcast to it.
    static CopyView Between(const Mki::TensorDesc &to, const Mki::TensorDesc &from);
};

/// One of the two axes that tiles span.
struct TileAxis {
    int64_t extent = 0;
    int64_t perTile = 0;
    int64_t toStride = 0;
    int64_t fromStride = 0;
};
MKI_FIELDS(TileAxis, extent, perTile, toStride, fromStride);

struct CopyTiling {
    /// The last two count a tile's first row and column.
    enum Operand : uint8_t { TO, FROM, ROW, COLUMN };

    /// It steps from tile to tile. A GPU needs tiles only to transpose, and otherwise steps through the elements.
    /// With a tile that the call asked for, it is over the elements and has that tile.
    Layout layout = {};
    int64_t width = 0;
    int64_t toStart = 0;
    int64_t fromStart = 0;
    TileAxis rows = {};
    TileAxis columns = {};
    int64_t cellElements = 1; ///< A CPU's tile is made of cells: neighbours in both tensors, which move as one.
    WorkSplit split = {};     ///< CPU tasks divide the tiles.
    bool nonTemporalStores = false;
    PacketWalk walk = {};

    bool HasTiles() const { return rows.perTile != 0; }
};
MKI_FIELDS(CopyTiling, layout, width, toStart, fromStart, rows, columns, cellElements, split, nonTemporalStores, walk);

/// A GPU block transposes a square of this side in shared memory.
MKI_HOST_DEVICE constexpr int GpuTileSide(int64_t width) { return width == 8 ? 32 : 64; }
inline constexpr int kGpuTileThreads = 256;

enum class CopyFamily : uint8_t {
    TRANSPOSING, ///< Tiles span the narrowest axis of each tensor, and so use all of each line that they touch.
    ROWS,        ///< In the order of the destination.
};

/// The check of the transposing family.
Mki::Verdict CheckTransposing(const CopyView &view, const Mki::Target &target);

CopyTiling TileCopy(const CopyView &view, CopyFamily family, const Mki::Target &target);
/// Chooses the family that suits the view, for a copy that is part of a larger kernel.
CopyTiling TileCopy(const CopyView &view, const Mki::Target &target);

/// `to` and `from` are the tensors' data.
using CopyKernel = Mki::Status (*)(const Mki::KernelArgs &, const CopyTiling &, std::byte *to, const std::byte *from);
Mki::Status CopyViewOnCpu(const Mki::KernelArgs &args, const CopyTiling &tiling, std::byte *to, const std::byte *from);
Mki::Status CopyViewOnCuda(const Mki::KernelArgs &args, const CopyTiling &tiling, std::byte *to, const std::byte *from);

/// Starts an output that is updated in place as a copy of its input, unless it is that input. It nearly always is, and
/// only the launch knows, so the plan spends nothing on the copy.
inline Mki::Status CopyUnlessInPlace(const Mki::KernelArgs &args, CopyKernel copy, size_t output, size_t input)
{
    if (args.Out(output) == args.In(input)) {
        return {};
    }
    const CopyView view = CopyView::Between(args.launch.GetOutDesc(output), args.launch.GetInDesc(input));
    return copy(args, TileCopy(view, args.launch.GetTarget()), args.Out(output), args.In(input));
}

/// One task's share of `CopyViewOnCpu`: tiles `begin` to `end` - 1.
void CopyTiles(const CopyTiling &tiling, std::byte *to, const std::byte *from, int64_t begin, int64_t end);

inline constexpr Mki::Promises kCopyPromises = {Mki::kOwnPromises, Mki::Promise::BATCH_INVARIANT};

namespace Impl {

using DescribeView = CopyView (*)(const Mki::LaunchParam &);

template <DescribeView Describe> Mki::Verdict CheckView(const Mki::LaunchParam &launch)
{
    return CheckTransposing(Describe(launch), launch.GetTarget());
}

void TileCall(const Mki::LaunchParam &launch, const CopyView &view, CopyFamily family, Mki::KernelInfo &info);

template <DescribeView Describe, CopyFamily Family>
Mki::Status TileView(const Mki::LaunchParam &launch, Mki::KernelInfo &info)
{
    TileCall(launch, Describe(launch), Family, info);
    return {};
}

std::vector<Mki::KernelRow> CopyEntries(std::string_view stem, const Mki::KernelFamily &transposing,
                                        const Mki::KernelFamily &rows);

} // namespace Impl

/// The kernel table of an operation that copies a view of input 0 to output 0: `<stem>TransposingKernel` and
/// `<stem>Kernel`.
template <Impl::DescribeView Describe> std::vector<Mki::KernelRow> CopyKernels(std::string_view stem)
{
    static constexpr Mki::KernelFamily kTransposing = Mki::Family<CopyTiling>(
        "transposing", Impl::CheckView<Describe>, Impl::TileView<Describe, CopyFamily::TRANSPOSING>, kCopyPromises);
    static constexpr Mki::KernelFamily kRows = Mki::Family<CopyTiling>(
        "rows", nullptr, Impl::TileView<Describe, CopyFamily::ROWS>, {kCopyPromises, Mki::Promise::STRIDED});
    return Impl::CopyEntries(stem, kTransposing, kRows);
}

} // namespace AsdOps::Copy
