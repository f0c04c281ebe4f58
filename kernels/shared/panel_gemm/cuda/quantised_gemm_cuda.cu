// A quantised right factor for the pipelined GEMM, after Marlin. A stage holds codes and scales as they lie in memory,
// and no dequantised weight is ever stored. For each group of 16 or 32 terms, a warp does this:
//
//     weights = code − zeroPoint, straight into the left fragment of `mma`, where they are exact
//     dots = weights × xᵀ
//     sums += dots · scale − (ones × xᵀ) · minimum, in float32
//
// With the weights on the left, a lane's sums belong to the two rows of the weight whose codes it holds.
#include "kernels/shared/gemm/cuda/pipelined_gemm.cuh"
#include "kernels/shared/panel_gemm/quantised_gemm.h"
#include "kernels/shared/quant/code_layouts.h"
#include "kernels/shared/quant/packed_matrix.h"

namespace AsdOps::PanelGemm {
using namespace Mki;
namespace {

using Gemm::TensorCoreGemmTilingData;
using Quant::CodeLayout;
using Quant::PackedRow;

// The rarer layouts share a kernel, which reads them from the encoding.
struct AnyLayout {
    __device__ static Encoding Known(Encoding encoding) { return encoding; }
};

// Walks along the chunks of a row without dividing.
struct ChunkCursor {
    int chunksLeft;
    int inGroup;

    // Returns 1 if the next chunk starts a group, and otherwise 0.
    __device__ int Advance(const PackedLayout &layout)
    {
        --chunksLeft;
        inGroup = inGroup + 1 == layout.chunksPerGroup ? 0 : inGroup + 1;
        return inGroup == 0 ? 1 : 0;
    }
};

template <class T, int Threads, class Layout> class QuantisedFactor {
    static constexpr int kStepTerms = TensorCoreGemmTilingData::kStepTerms;
    static constexpr int kChunkTerms = PackedLayout::kQuantisedChunk;
    static constexpr int kChunks = kStepTerms / kChunkTerms;
    static constexpr int kRows = PackedLayout::kPanelColumns;
    static constexpr int kPanels = TensorCoreGemmTilingData::kTileColumns / kRows;
    // A step has two groups with short records, or a part of one with a long record.
    static constexpr int kMaxRecordBytes = 20;
    static constexpr int kPanelBytes = kRows * (kStepTerms + kMaxRecordBytes);
    static_assert(std::ranges::all_of(kFormatInfos, [](const FormatInfo &info) {
        return info.encoding.RecordBytes() * (info.encoding.subScales != 0 ? 1 : kChunks) <= kMaxRecordBytes;
    }));

public:
    using Format = WeightFormat;
    static constexpr int kStageBytes = kPanels * kPanelBytes;
    static constexpr bool kIsQuantised = true;

    __device__ static QuantisedFactor Of(const Format &format, const void *data, int64_t matrix, Gemm::MatrixStrides,
                                         int64_t term, int64_t column, int columns)
    {
        const PackedLayout &layout = format.layout;
        const int64_t chunk = term / kChunkTerms;
        // What lies past the last column is never stored, so the last panel stands in for those that are missing.
        const int64_t panel = column / kRows + min(OwnPanel(), (columns - 1) / kRows);
        const std::byte *start = static_cast<const std::byte *>(data) + matrix + panel * layout.panelBytes;
        const int64_t group = chunk / layout.chunksPerGroup;
        const ChunkCursor cursor = {static_cast<int>(layout.chunks - chunk),
                                    static_cast<int>(chunk - group * layout.chunksPerGroup)};
        return {format, start + chunk * layout.chunkBytes,
                start + layout.chunks * layout.chunkBytes + group * kRows * format.encoding.RecordBytes(), cursor};
    }

    __device__ bool CanFetchWhole() const { return true; }
    __device__ void FetchWhole(std::byte *stage) { Fetch(stage, kChunks); }
    __device__ void FetchPart(std::byte *stage, int /*terms*/) { Fetch(stage, min(kChunks, fetched_.chunksLeft)); }

    /// Adds one step to the warp's sums, whose fragments are transposed.
    template <int Down, int Across>
    __device__ void Multiply(const std::byte *stage, int firstColumn, SwizzledMatrix<T, kStepTerms> x, int firstRow,
                             MmaSums (&sums)[Down][Across])
    {
        static_assert(Across * kRows == kWarpThreads, "each lane reads the scales of one column");
        const PackedLayout inStage = {.chunks = kChunks, .chunkBytes = ChunkBytes()};
        const auto rowOf = [&](int column) {
            const int inTile = firstColumn + column;
            const int panelAt = inTile / kRows * kPanelBytes;
            return PackedRow{stage + panelAt, inTile % kRows, inStage, KnownEncoding()};
        };
        const PackedRow own = rowOf(LaneOfThread());
        const bool scalesHalves = own.encoding.codeBits == 6;
        int group = 0;
#pragma unroll(std::same_as<Layout, AnyLayout> ? 1 : kChunks)
        for (int chunk = 0; chunk < kChunks && read_.chunksLeft > 0; ++chunk) {
            const int zeroPoint = own.ReadZeroPoint(group);
            Products<Down, Across> products;
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                MmaLeft<T> weights[Across];
#pragma unroll
                for (int i = 0; i < 2 * Across; ++i) {
                    const int column = OwnColumn(i / 2, i % 2);
                    const bool isOwn = own.encoding.offset == OffsetKind::ZERO_POINT;
                    Decode(rowOf(column), chunk, 4 * half + LaneOfThread() % 4,
                           isOwn ? __shfl_sync(~0U, zeroPoint, column) : zeroPoint, weights[i / 2].pairs + i % 2);
                }
                products.Add(weights, x, firstRow, chunk * kChunkTerms + half * kMmaSide, own.encoding.HasMinimum());
                if (half == 1 || scalesHalves) {
                    const int inGroup = read_.inGroup * kChunkTerms + half * kMmaSide;
                    products.ScaleInto(own.ReadScales(group, inGroup), own.encoding.HasMinimum(), sums);
                    products = {};
                }
            }
            group += read_.Advance(format_.layout);
        }
    }

private:
    __device__ QuantisedFactor(const Format &format, const std::byte *codes, const std::byte *records,
                               ChunkCursor cursor)
        : format_(format), codes_(codes), records_(records), fetched_(cursor), read_(cursor)
    {
    }

    // A lane holds four neighbouring terms of each sixteen. `mma` counts them otherwise, but alike for both factors.
    template <int Down, int Across> struct Products {
        MmaSums dots[Down][Across];
        MmaSums totalsOfX[Down];

        __device__ void Add(const MmaLeft<T> (&weights)[Across], SwizzledMatrix<T, kStepTerms> x, int firstRow,
                            int term, bool hasMinimum)
        {
            const uint32_t ones = NarrowPair<T>(1, 1);
#pragma unroll
            for (int down = 0; down < Down; ++down) {
                const int row = firstRow + down * kMmaSide + LaneOfThread() / 4;
                const auto upper = *reinterpret_cast<const uint2 *>(x.At(row, term + LaneOfThread() % 4 * 4));
                const auto lower = *reinterpret_cast<const uint2 *>(x.At(row + 8, term + LaneOfThread() % 4 * 4));
                const MmaRight<T> right = {{upper.x, upper.y, lower.x, lower.y}};
#pragma unroll
                for (int across = 0; across < Across; ++across) {
                    MmaAdd(weights[across], right, dots[down][across]);
                }
                if (hasMinimum) {
                    MmaAdd(MmaLeft<T>{{ones, ones, ones, ones}}, right, totalsOfX[down]);
                }
            }
        }

        // `own` has the scales of the lane's column.
        __device__ void ScaleInto(const Quant::Piece &own, bool hasMinimum, MmaSums (&sums)[Down][Across]) const
        {
#pragma unroll
            for (int i = 0; i < 2 * Across; ++i) {
                const float scale = __shfl_sync(~0U, own.scale, OwnColumn(i / 2, i % 2));
                const float offset = hasMinimum ? __shfl_sync(~0U, own.offset, OwnColumn(i / 2, i % 2)) : 0;
#pragma unroll
                for (int j = 0; j < Down * 4; ++j) {
                    const int element = j % 2 + i % 2 * 2 + j / 2 % 2 * 4;
                    float &sum = sums[j / 4][i / 2].values[element];
                    sum = fmaf(dots[j / 4][i / 2].values[element], scale, sum);
                    sum = hasMinimum ? fmaf(totalsOfX[j / 4].values[element], -offset, sum) : sum;
                }
            }
        }
    };

    __device__ static int OwnPanel() { return static_cast<int>(threadIdx.x) / (Threads / kPanels); }
    // Among the warp's columns.
    __device__ static int OwnColumn(int fragment, int half) { return fragment * kMmaSide + MmaSums::Row(2 * half); }
    __device__ Encoding KnownEncoding() const { return Layout::Known(format_.encoding); }
    __device__ int ChunkBytes() const { return KnownEncoding().codeBits * int{PackedLayout::kLineBytes}; }

    __device__ void Fetch(std::byte *stage, int chunks)
    {
        constexpr int kStride = Threads / kPanels * kAsyncCopyBytes;
        const int first = static_cast<int>(threadIdx.x) * kAsyncCopyBytes % kStride;
        const int panelAt = OwnPanel() * kPanelBytes;
        std::byte *to = stage + panelAt;
        for (int byte = first; byte < chunks * ChunkBytes(); byte += kStride) {
            CopyAsync(to + byte, codes_ + byte);
        }
        const int groupBytes = kRows * format_.encoding.RecordBytes();
        const int further = fetched_.Advance(format_.layout);
#pragma unroll 1
        for (int byte = first; byte < (chunks == kChunks ? 1 + further : 1) * groupBytes; byte += kStride) {
            CopyAsync(to + kChunks * ChunkBytes() + byte, records_ + byte);
        }
        codes_ += int64_t{kChunks} * ChunkBytes();
        records_ += int64_t{further + fetched_.Advance(format_.layout)} * groupBytes;
    }

    // Writes the values of a quad to `pairs[0]` and `pairs[2]`.
    __device__ static void Decode(const PackedRow &row, int chunk, int quad, int zeroPoint, uint32_t *pairs)
    {
        // A code becomes the low digits of 1,024 in float16. In bfloat16 it becomes those of 128, if it fits.
        constexpr uint32_t kHighBytes = (std::same_as<T, fp16_t> ? 0x64 : 0x43) * Quant::kEachByte;
        const uint32_t codes = row.ReadQuad(chunk, quad);
        const bool fits =
            row.encoding.codes == CodeKind::INTEGER && (std::same_as<T, fp16_t> || row.encoding.codeBits < 8);
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
            pairs[i] = fits ? SubtractPair<T>(__byte_perm(codes, kHighBytes, i == 0 ? 0x4140 : 0x4342),
                                              __byte_perm(zeroPoint, kHighBytes, 0x4040))
                            : NarrowPair<T>(row.ValueOf(codes >> 8 * i & 0xFF, zeroPoint),
                                            row.ValueOf(codes >> 8 * (i + 1) & 0xFF, zeroPoint));
        }
    }

    const Format &format_;
    const std::byte *codes_; // of the thread's own panel, in the next step to be fetched
    const std::byte *records_;
    ChunkCursor fetched_;
    ChunkCursor read_;
};

template <class T, int TileRows> auto QuantisedKernelOf(const Encoding &encoding)
{
    constexpr int kThreads = TensorCoreGemmTilingData::Threads(TileRows);
    using Gemm::Pipelined::GemmKernel;
    const int bits = encoding.codes == CodeKind::INTEGER ? encoding.codeBits : 0;
    return bits == 4   ? GemmKernel<T, TileRows, QuantisedFactor<T, kThreads, CodeLayout<4>>>
           : bits == 8 ? GemmKernel<T, TileRows, QuantisedFactor<T, kThreads, CodeLayout<8>>>
                       : GemmKernel<T, TileRows, QuantisedFactor<T, kThreads, AnyLayout>>;
}

} // namespace

Status LaunchQuantisedGemm(const KernelArgs &args, const TensorCoreGemmTilingData &tiling,
                           const Gemm::ProductOperands &operands, const WeightFormat &format, float *partials)
{
    return WithElementType<k16BitFloatDtypes>(operands.factorDtype, [&]<class T>() {
        const auto kernel = tiling.variant.tileRows == kShortVariant.tileRows
                                ? QuantisedKernelOf<T, kShortVariant.tileRows>(format.encoding)
                                : QuantisedKernelOf<T, kTallVariant.tileRows>(format.encoding);
        return Launch(kernel, tiling.launch, args, tiling, operands, format, partials);
    });
}

} // namespace AsdOps::PanelGemm
