#pragma once

// The columns of a head's state never meet, so a work item is a strip of them, for one head of one sequence. It keeps
// its strip in L1 or in registers from the sequence's first token to its last.

#include <cmath>

#include "asdops/params/linear_attention.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/gemm/matrix_product.h"
#include "kernels/shared/state_slots/state_slots.h"

namespace AsdOps::LinearAttentionOp {
using namespace StateSlots;

enum Input : uint8_t { Q, K, V, DECAY, BETA, STATE, SKIP = STATE + 4 };

inline constexpr int kMaxKeySize = 256;
inline constexpr float kNormEpsilon = 1e-6F;

inline constexpr SlotErrors kLinearAttentionErrors = MKI_SLOT_ERRORS("LinearAttentionOperation");

/// For a row whose squares overflow float32.
MKI_HOST_DEVICE inline float InverseNormInFloat64(const float *row, int64_t size)
{
    double sum = 0;
    for (int64_t i = 0; i < size; ++i) {
        sum += double{row[i]} * row[i];
    }
    return static_cast<float>(1 / std::sqrt(sum));
}

/// The scratch of a CPU task, as float32 rows.
struct alignas(kCacheLineBytes) StripScratch {
    static constexpr int64_t kColumns = 128;
    /// Tokens are widened this many at a time, which is also the length of a chunk.
    static constexpr int64_t kTokens = 16;
    static constexpr int64_t kKeyStride = Gemm::kStripStride;

    float state[kMaxKeySize * kColumns];
    float keysAndQueries[2 * kTokens * kKeyStride];
    float decays[kTokens * kKeyStride];
    float values[kTokens * kColumns];
    float results[kTokens * kColumns];
    // The rest is for chunks.
    float keyPanels[kMaxKeySize * Gemm::kMaxRegisterColumns];
    float transposedKeys[kMaxKeySize * kKeyStride];
    float dots[2 * kTokens * kTokens];
    float ofState[2 * kTokens * kColumns];
    float updates[kTokens * kColumns];
};

struct LinearAttentionTilingData {
    /// A GPU block takes this many columns, and has this many tokens' q, k and decay in shared memory.
    static constexpr int kGpuColumns = 32;
    static constexpr int kGpuTokens = 8;
    static constexpr int kThreads = 128;

    SlotTiling slots = {};
    int64_t heads = 0;
    int64_t group = 0; ///< This many heads share their q and k.
    int64_t keySize = 0;
    int64_t valueSize = 0;
    float scale = 0;
    bool hasDecayForEachRow = false;
    int64_t minChunkedTokens = 0; ///< A sequence of so many tokens goes in chunks. With 0, none does.
    int64_t stripColumns = 0;
    int64_t strips = 0;
    int64_t tasks = 0;
    int64_t tasksAt = 0;
    LaunchShape launch = {};

    MKI_HOST_DEVICE int64_t Items() const { return slots.sequences * heads * strips; }
};
MKI_FIELDS(LinearAttentionTilingData, slots, heads, group, keySize, valueSize, scale, hasDecayForEachRow,
           minChunkedTokens, stripColumns, strips, tasks, tasksAt, launch);

struct StripItem {
    int64_t sequence;
    int64_t head;
    int64_t firstColumn;
    int64_t columns;
};

struct RecurrentCall {
    LinearAttentionTilingData tiling;
    Slots slots;
    bool delta;
    bool normalizesQk;
    TensorView q;
    TensorView k;
    TensorView v;
    TensorView decay;
    TensorView beta;
    TensorView skip;
    TensorView y;

    static RecurrentCall Of(const Mki::KernelArgs &args);

    MKI_HOST_DEVICE StripItem Item(int64_t number) const
    {
        const int64_t first = number % tiling.strips * tiling.stripColumns;
        return {number / tiling.strips / tiling.heads, number / tiling.strips % tiling.heads, first,
                std::min(tiling.stripColumns, tiling.valueSize - first)};
    }
};

Mki::Verdict CheckChunked(const Mki::LaunchParam &launch);
Mki::Status ChunkedTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status RecurrentTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status LinearAttentionOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearAttentionOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::LinearAttentionOp
