// The parts that the float and quantised micro-kernels share.

#if defined(MKI_PANEL_GEMM_MICRO_KERNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_PANEL_GEMM_MICRO_KERNELS_INL_H
#undef MKI_PANEL_GEMM_MICRO_KERNELS_INL_H
#else
#define MKI_PANEL_GEMM_MICRO_KERNELS_INL_H
#endif

#include <cstring>
#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "kernels/common/cpu/prefetch.h"
#include "kernels/shared/gemm/cpu/matrix-inl.h"
#include "kernels/shared/panel_gemm/cpu/micro_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PanelGemm::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;

inline constexpr bool kHasManyRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;
inline constexpr int64_t kLineBytes = Mki::PackedLayout::kLineBytes;

/// Returns where each vector of a register block finds its columns, which take `columnBytes` each.
template <int64_t Vectors>
HWY_INLINE std::array<const std::byte *, Vectors> VectorsIn(const std::byte *firstPanel, const PanelKernelArgs &args,
                                                            int64_t columnBytes)
{
    constexpr auto kPanelColumns = static_cast<uint64_t>(Mki::PackedLayout::kPanelColumns);
    std::array<const std::byte *, Vectors> vectors = {};
#pragma GCC unroll 8
    for (int64_t i = 0; i < Vectors; ++i) {
        const auto column =
            static_cast<uint64_t>(std::min(args.column + i * kFloatLanes, args.lastColumn & -kFloatLanes));
        vectors[i] = firstPanel + column / kPanelColumns * args.panelBytes + column % kPanelColumns * columnBytes;
    }
    return vectors;
}

/// Prefetches for a micro-kernel. A chunk of one panel has `Lines` cache lines, and a chunk of all rows of x has
/// `ChunkBytesOfX` bytes.
template <size_t Vectors, int64_t Lines, int64_t ChunkBytesOfX> class PanelPrefetcher {
public:
    using Places = std::array<const std::byte *, Vectors>;

    explicit PanelPrefetcher(const PanelKernelArgs &args)
        : bytesPerKBlock_(args.chunks * Lines * kLineBytes), fetched_(args.prefetchOffset), due_(fetched_),
          step_(args.prefetchStep), x_(args.x)
    {
    }

    HWY_INLINE void AtChunk(const Places &weights)
    {
        if constexpr (!kIsWidest) {
            for (due_ += step_; fetched_ < due_; fetched_ += kLineBytes) {
                Fetch<Cache::L2>(weights, fetched_);
            }
        }
    }

    HWY_INLINE void AtLine(const Places &weights, int64_t line)
    {
        if constexpr (kIsWidest) {
            // The widest micro-kernel is memory-bound. Prefetching much further ahead would stop the hardware
            // prefetcher, which keeps more lines in flight than software can.
            const int64_t ahead = line + 8 * kLineBytes;
            Fetch<Cache::L1>(weights, ahead < bytesPerKBlock_ ? ahead : ahead - bytesPerKBlock_ + fetched_);
        } else {
            // A few bytes more than a cache line are not worth another prefetch.
            constexpr int64_t kFetched = std::max<int64_t>(ChunkBytesOfX / Lines - kLineBytes / 8, 1);
#pragma GCC unroll 2
            for (int64_t byte = 0; byte < kFetched; byte += kLineBytes) {
                Prefetch<Cache::L1>(x_, 2 * ChunkBytesOfX + byte);
            }
            x_ += ChunkBytesOfX / Lines;
        }
    }

    /// Issues one prefetch for each panel.
    template <Cache Into> static HWY_INLINE void Fetch(const Places &places, int64_t bytes)
    {
#pragma GCC unroll 8
        for (size_t i = 0; i < Vectors; i += Mki::PackedLayout::kPanelColumns / kFloatLanes) {
            Prefetch<Into>(places[i], bytes);
        }
    }

private:
    static constexpr bool kIsWidest = Vectors == 8;

    int64_t bytesPerKBlock_;
    int64_t fetched_;
    int64_t due_;
    int64_t step_;
    const std::byte *x_;
};

/// Loads a vector from a K block of x, starting at `term`. Terms past the end are zeros.
template <class T> HWY_INLINE FloatVector LoadTerms(const KBlockOfX &blockOfK, int64_t term)
{
    if (term >= blockOfK.terms) [[unlikely]] {
        return hn::Zero(FloatLanes());
    }
    return LoadLanes(FloatLanes(), static_cast<const T *>(blockOfK.from) + term * blockOfK.stride,
                     std::min(kFloatLanes, blockOfK.terms - term), blockOfK.stride);
}

template <int64_t Bytes>
void CopyChunks(std::byte *to, int64_t toStride, const std::byte *from, int64_t fromStride, int64_t chunks)
{
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        std::memcpy(to + chunk * toStride, from + chunk * fromStride, Bytes);
    }
}

/// `Kernels` has the constants and functions of a `MicroKernelSet`, with `Multiply` as a template of the rows and
/// vectors.
template <class Kernels, int64_t Rows, int64_t Vectors> constexpr MicroKernelSet MakeMicroKernelSet()
{
    static_assert(CpuPanelWalk::kTall.rows % Rows == 0);
    static_assert(Rows * Vectors * kFloatLanes <= CpuPanelWalk::kMaxSums);
    MicroKernelSet set = {Rows,
                          Vectors * kFloatLanes,
                          Kernels::kChunk,
                          Kernels::kChunkBytesOfX,
                          &Kernels::LayOut,
                          &CopyChunks<Kernels::kChunkBytesOfX>};
    if constexpr (Vectors == 8) {
        set.multiply[0] = &Kernels::template Multiply<1, Vectors>;
    }
    [&]<int64_t... I>(std::integer_sequence<int64_t, I...>) {
        ((set.multiply[I + 1] = &Kernels::template Multiply<2 * (I + 1), Vectors>), ...);
    }(std::make_integer_sequence<int64_t, Rows / 2>());
    return set;
}

template <class Kernels> const MicroKernelSet *MicroKernelSetOf(RegisterBlock size)
{
    using Walk = CpuPanelWalk;
    static constexpr MicroKernelSet kWidest =
        MakeMicroKernelSet<Kernels, kHasManyRegisters ? Walk::kWidest.rows : 1, 8>();
    static constexpr MicroKernelSet kWide = MakeMicroKernelSet<Kernels, kHasManyRegisters ? Walk::kWide.rows : 2, 4>();
    static constexpr MicroKernelSet kTall = MakeMicroKernelSet<Kernels, Kernels::kTallRows, Kernels::kTallVectors>();
    return size == Walk::kTall ? &kTall : size == Walk::kWide ? &kWide : &kWidest;
}

} // namespace AsdOps::PanelGemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
