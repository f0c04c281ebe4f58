#include "kernels/reduce/reduce/reduce_driver.h"

#include <algorithm>
#include <cstring>

#include "kernels/common/cpu/copy_tile.h"

namespace AsdOps::ReduceOp {
using namespace Mki;
namespace {

// Outputs are reduced a strip at a time, so that their partial results stay in the L1 cache. These are the
// bytes of a strip's lanes. Outputs with gaps take short strips, since their terms need room on the stack too.
constexpr int64_t kLongStripBytes = 8192;
constexpr int64_t kShortStripBytes = 2048;

struct Strip {
    int64_t first; // among all outputs
    int64_t count;
    Offsets offsets;
};

template <int64_t Bytes> struct StripPartials {
    alignas(64) std::byte values[Bytes];
    alignas(64) std::byte extras[Bytes];

    PartialArrays Arrays() { return {values, extras}; }
};

class Driver {
public:
    Driver(const KernelArgs &args, const ReduceLoops &loops)
        : args_(args), tiling_(args.Tiling<ReduceTilingData>()), loops_(loops),
          width_(ElementSize(args.launch.GetInDesc(X).dtype)), outWidth_(ElementSize(args.launch.GetOutDesc(0).dtype))
    {
    }

    bool HasShortStrips() const { return tiling_.isInner || tiling_.outputs.ColumnStride(0) != 1; }

    template <int64_t Bytes> [[gnu::noinline]] void ReduceItems(int64_t begin, int64_t end) const
    {
        const int64_t outputs = tiling_.outputCount;
        for (int64_t piece = begin / outputs; piece * outputs < end; ++piece) {
            const int64_t first = std::max<int64_t>(begin - piece * outputs, 0);
            ForEachStrip(first, std::min(end - piece * outputs, outputs), [&](const Strip &strip) {
                StripPartials<Bytes> partials;
                TakePiece(strip, piece, partials.Arrays());
                if (tiling_.pieces.count == 1) {
                    Finish(strip, partials.Arrays());
                } else {
                    Save(strip, piece, partials.Arrays());
                }
            });
        }
    }

    [[gnu::noinline]] void MergePieces(int64_t begin, int64_t end) const
    {
        ForEachStrip(begin, end, [&](const Strip &strip) {
            StripPartials<kLongStripBytes> partials;
            loops_.clear(partials.Arrays(), strip.count);
            for (int64_t piece = 0; piece < tiling_.pieces.count; ++piece) {
                loops_.merge(partials.Arrays(), Saved(strip, piece), strip.count);
            }
            Finish(strip, partials.Arrays());
        });
    }

private:
    int64_t StripOutputs() const
    {
        return (HasShortStrips() ? kShortStripBytes : kLongStripBytes) /
               std::max<int64_t>({loops_.laneBytes, width_, 4});
    }

    template <class Visit> void ForEachStrip(int64_t begin, int64_t end, const Visit &visit) const
    {
        const Layout &layout = tiling_.outputs;
        const int64_t maximum = StripOutputs();
        Strip strip = {begin, 0, {}};
        ForEachBlock(layout, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; ++row) {
                for (int64_t column = 0; column < columns; column += maximum) {
                    strip.count = std::min(maximum, columns - column);
                    for (const size_t operand : {0, 1}) {
                        strip.offsets[operand] =
                            first[operand] + row * layout.RowStride(operand) + column * layout.ColumnStride(operand);
                    }
                    visit(strip);
                    strip.first += strip.count;
                }
            }
        });
    }

    void TakePiece(const Strip &strip, int64_t piece, PartialArrays partials) const
    {
        const int64_t begin = tiling_.pieces.Begin(piece);
        loops_.clear(partials, strip.count);
        tiling_.ForEachRun(begin, tiling_.pieces.End(piece), [&](int64_t offset, int64_t position, int64_t count) {
            const TermBlock block = {.data = args_.In(X) + (strip.offsets[0] + offset) * width_,
                                     .outputs = strip.count,
                                     .outputStride = tiling_.outputs.ColumnStride(0),
                                     .terms = count,
                                     .termStride = tiling_.terms.strides.back(),
                                     .position = position};
            if (tiling_.isInner) {
                position == begin ? loops_.takeInner(tiling_, block, partials) : TakeLaterRun(block, partials);
            } else if (block.outputStride == 1 || block.outputs == 1) {
                loops_.takeOuter(tiling_, block, partials);
            } else {
                TakeOuterWithGaps(block, partials);
            }
        });
    }

    [[gnu::noinline]] void TakeLaterRun(const TermBlock &block, PartialArrays partials) const
    {
        StripPartials<kShortStripBytes> later;
        loops_.takeInner(tiling_, block, later.Arrays());
        loops_.merge(partials, later.Arrays(), block.outputs);
    }

    // Closes the gaps a tile at a time. Tiles hold whole groups, so the order of additions is the same.
    [[gnu::noinline]] void TakeOuterWithGaps(const TermBlock &block, PartialArrays partials) const
    {
        constexpr int64_t kGroup = ReduceLoops::kTermsPerGroup;
        alignas(64) std::byte tile[kShortStripBytes * kGroup];
        const int64_t tileTerms = StripOutputs() / block.outputs * kGroup;
        for (int64_t term = 0; term < block.terms; term += tileTerms) {
            const int64_t terms = std::min(tileTerms, block.terms - term);
            CopyTile(tile, {block.outputs, 1}, block.data + term * block.termStride * width_,
                     {block.termStride, block.outputStride}, terms, block.outputs, width_);
            loops_.takeOuter(tiling_, {tile, block.outputs, 1, terms, block.outputs, block.position + term}, partials);
        }
    }

    PartialArrays Saved(const Strip &strip, int64_t piece) const
    {
        auto *values = args_.Scratch<std::byte>((piece * tiling_.outputCount + strip.first) * loops_.laneBytes);
        return {values, values + tiling_.split.items * loops_.laneBytes};
    }

    void Save(const Strip &strip, int64_t piece, PartialArrays partials) const
    {
        const PartialArrays saved = Saved(strip, piece);
        std::memcpy(saved.values, partials.values, strip.count * loops_.laneBytes);
        if (loops_.hasExtra) {
            std::memcpy(saved.extras, partials.extras, strip.count * loops_.laneBytes);
        }
    }

    void Finish(const Strip &strip, PartialArrays partials) const
    {
        loops_.finish(tiling_, partials, strip.count, args_.Out(0) + strip.offsets[1] * outWidth_);
    }

    const KernelArgs &args_;
    const ReduceTilingData &tiling_;
    const ReduceLoops &loops_;
    int64_t width_;
    int64_t outWidth_;
};

} // namespace

void RunReduce(const KernelArgs &args, const ReduceLoops &loops)
{
    const auto &tiling = args.Tiling<ReduceTilingData>();
    const Driver driver(args, loops);
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        driver.HasShortStrips() ? driver.ReduceItems<kShortStripBytes>(begin, end)
                                : driver.ReduceItems<kLongStripBytes>(begin, end);
    });
    if (tiling.pieces.count > 1) {
        ForEachRange(args, tiling.mergeSplit, [&](int64_t begin, int64_t end) { driver.MergePieces(begin, end); });
    }
}

} // namespace AsdOps::ReduceOp
