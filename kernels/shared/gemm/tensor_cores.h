#pragma once

// Our own GEMM for 16-bit factors on a GPU's tensor cores, as kernel entries for MatMul and Linear.

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/common/launch_shape.h"
#include "kernels/shared/gemm/operands.h"

namespace AsdOps::Gemm {

/// Each variant is a kernel entry, so that `mki tune` can rank them. Given equal splits, all give the same bits.
struct GemmVariant {
    int32_t tileRows = 0;
    int32_t stages = 0; ///< Shared memory holds this many steps: one is multiplied while the others arrive.
};
MKI_FIELDS(GemmVariant, tileRows, stages);

/// The variants are in order of preference. One with a short tile accepts only products whose rows fit that tile.
inline constexpr std::array<GemmVariant, 6> kGemmVariants = {{{16, 4}, {16, 3}, {64, 4}, {64, 3}, {128, 3}, {128, 4}}};
/// This variant takes every product on every GPU with tensor cores.
inline constexpr size_t kGeneralGemmVariant = 4;

struct TensorCoreGemmTilingData {
    static constexpr int kTileColumns = 128;
    static constexpr int kTallestTile = 128;
    static constexpr int kStepTerms = 64;
    static constexpr int kWarpsAcross = 4;
    /// A thread stores this many neighbouring sums at a time.
    static constexpr int kPacket = 4;

    static constexpr int WarpsDown(int tileRows) { return tileRows > 16 ? 2 : 1; }
    static constexpr int Threads(int tileRows) { return 32 * kWarpsAcross * WarpsDown(tileRows); }
    static constexpr int StageBytes(int tileRows) { return (tileRows + kTileColumns) * kStepTerms * 2; }

    MatrixProduct product = {};
    GemmVariant variant = {};
    int64_t tilesDown = 0;
    int64_t tilesAcross = 0;
    /// Split-K: each block takes this many terms of one tile. With several splits, the scratch has their float32 sums
    /// as `[batch, split, row, partialStride]`, and a second kernel adds those in order.
    int64_t termsPerSplit = 0;
    int64_t splits = 0;
    int64_t partialStride = 0;
    int64_t matrices = 0;
    LaunchShape launch = {};
    LaunchShape addSplits = {};

    /// `rowTiles` is the capacity of a grouped product's table, or 0 for another product.
    static TensorCoreGemmTilingData Of(const MatrixProduct &product, GemmVariant variant, bool maySplit,
                                       int64_t rowTiles = 0);
    int64_t PartialSums() const { return splits * matrices * product.rows * partialStride; }
};
MKI_FIELDS(TensorCoreGemmTilingData, product, variant, tilesDown, tilesAcross, termsPerSplit, splits, partialStride,
           matrices, launch, addSplits);

Mki::Verdict CheckTensorCoreGemm(const Mki::LaunchParam &launch, const MatrixProduct &product, GemmVariant variant);
Mki::Status TensorCoreGemmTiling(const Mki::LaunchParam &launch, const MatrixProduct &product, GemmVariant variant,
                                 Mki::KernelInfo &info);
Mki::Status TensorCoreGemmOnCuda(const Mki::KernelArgs &args);
// These are its two steps, for kernels that have others.
Mki::Status LaunchFloatGemm(const Mki::KernelArgs &args, const TensorCoreGemmTilingData &tiling,
                            const ProductOperands &operands, float *partials);
Mki::Status LaunchSplitKReduce(const Mki::KernelArgs &args, const TensorCoreGemmTilingData &tiling,
                               const ProductOperands &operands, const float *partials);

template <ProductOfCall ProductOf, size_t Variant>
inline constexpr Mki::KernelFamily kTensorCoreGemm = Mki::Family<TensorCoreGemmTilingData>(
    "tensorCores",
    [](const Mki::LaunchParam &launch) {
        return CheckTensorCoreGemm(launch, ProductOf(launch), kGemmVariants[Variant]);
    },
    [](const Mki::LaunchParam &launch, Mki::KernelInfo &info) {
        return TensorCoreGemmTiling(launch, ProductOf(launch), kGemmVariants[Variant], info);
    },
    {Mki::kOwnPromises, Mki::Promise::BATCH_INVARIANT});

/// Appends the kernel entries for one 16-bit dtype, with names such as `<stem>BF16Mma128x128S3Kernel`.
template <ProductOfCall ProductOf>
void AddTensorCoreGemmEntries(std::vector<Mki::KernelRow> &entries, std::string_view stem, Mki::TensorDType dtype)
{
    [&]<size_t... Variant>(std::index_sequence<Variant...>) {
        (entries.push_back(
             {Mki::StrCat(stem, Mki::KernelSuffix(dtype), "Mma", kGemmVariants[Variant].tileRows, "x",
                          TensorCoreGemmTilingData::kTileColumns, "S", kGemmVariants[Variant].stages, "Kernel"),
              &kTensorCoreGemm<ProductOf, Variant>,
              {.inputs = {dtype, dtype}},
              nullptr,
              MKI_CUDA_KERNEL(TensorCoreGemmOnCuda)}),
         ...);
    }(std::make_index_sequence<kGemmVariants.size()>());
}

} // namespace AsdOps::Gemm
