#pragma once

// Internal: the sizes within a packed weight, which may change with any version.

#include <cstdint>

#include "mki/export.h"
#include "mki/fields.h"
#include "mki/target.h"
#include "mki/tensor.h"

namespace Mki {

/// A weight [N, K] lies in panels of 16 of its rows, which become columns of Linear's output. A panel is a sequence of
/// cache lines, each with 4 bytes of every column, followed by a record of scales for each group if it is quantised. N
/// and K are filled up with zeros to whole panels and chunks. `WeightLayout::ROWS_V1` has the same sizes, and the rows
/// of a panel one after another. A weight [E, N, K] is E such matrices, one after another.
struct MKI_INTERNAL_API PackedLayout {
    static constexpr int64_t kPanelColumns = 16;
    static constexpr int64_t kLineBytes = 64;
    static constexpr int64_t kScaleBytes = 2;
    /// A chunk is the number of elements along K that a micro-kernel takes at a time.
    static constexpr int64_t kFloatChunk = 16;
    static constexpr int64_t kQuantisedChunk = 32;
    static constexpr int32_t kFloat8Group = 128; ///< Groups of float8 are a multiple of this.
    static constexpr int32_t kMaxGroupSize = 1 << 20;

    int64_t panels = 0;
    int64_t chunks = 0;         ///< The number of chunks in each panel.
    int64_t chunkBytes = 0;     ///< The size of a chunk, without its scales.
    int64_t chunksPerGroup = 0; ///< 0 if there are no scales.
    int64_t panelBytes = 0;

    /// For a valid descriptor. One that is not packed gets the layout that `TENSOR_FORMAT_PACKED` would give it.
    static PackedLayout Of(const TensorDesc &weight);
    /// Refuses a packed descriptor that PackWeight cannot have made.
    static Status Validate(const TensorDesc &weight);

    static int64_t ExpertsOf(const TensorDesc &weight) { return weight.Rank() == 3 ? weight.dims[0] : 1; }

    constexpr int64_t MatrixBytes() const { return panels * panelBytes; }
    /// The elements from one row to the next in `WeightLayout::ROWS_V1`.
    constexpr int64_t RowStride() const { return chunks * kFloatChunk; }
};
MKI_FIELDS(PackedLayout, panels, chunks, chunkBytes, chunksPerGroup, panelBytes);

/// The one layout in which the kernels of a device take a format.
MKI_INTERNAL_API WeightLayout LayoutOn(DeviceKind device, TensorFormat format);

} // namespace Mki
