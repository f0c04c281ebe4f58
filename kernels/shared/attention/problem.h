#pragma once

// Attention and PagedAttention as one problem: dense keys are a cache in which each sequence has one page.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/common/extents.h"
#include "mki/export.h"
#include "mki/launch_param.h"

namespace AsdOps::Attention {

inline constexpr int64_t kMaxHeadSize = 1024;

/// The inputs of PagedAttention. Attention shares the first three, and has its mask next.
enum AttentionInput : uint8_t {
    ATTENTION_Q,
    ATTENTION_K,
    ATTENTION_V,
    ATTENTION_PAGE_TABLE,
    ATTENTION_QUERY_STARTS,
    ATTENTION_KV_LENGTHS,
    ATTENTION_MASK = ATTENTION_PAGE_TABLE,
};

/// These strides count elements. For the mask, a position is a query and an element is a key.
struct HeadStrides {
    int64_t page = 0; ///< Between the sequences of a dense tensor. Packed tokens have 0.
    int64_t position = 0;
    int64_t head = 0;
    int64_t element = 0;
};
MKI_FIELDS(HeadStrides, page, position, head, element);

/// An int32 or int64 tensor of rank 1 or 2.
struct IndexLayout {
    int64_t rowStride = 0;
    int64_t columnStride = 0;
    bool isInt64 = false;

    MKI_HOST_DEVICE int64_t Read(const void *data, int64_t row, int64_t column = 0) const
    {
        const int64_t offset = row * rowStride + column * columnStride;
        return isInt64 ? static_cast<const int64_t *>(data)[offset] : static_cast<const int32_t *>(data)[offset];
    }
};
MKI_FIELDS(IndexLayout, rowStride, columnStride, isInt64);

/// Keys `begin` to `end` - 1. It has no defaults, because kernels keep arrays of it that need none.
struct KeyRange {
    int64_t begin;
    int64_t end;

    MKI_HOST_DEVICE bool IsEmpty() const { return begin >= end; }
    MKI_HOST_DEVICE bool Contains(int64_t key) const { return key >= begin && key < end; }
    /// The part among `count` keys from `first` on, counted from there.
    MKI_HOST_DEVICE KeyRange Within(int64_t first, int64_t count) const
    {
        return {std::max<int64_t>(begin - first, 0), std::min(end - first, count)};
    }
};

/// For each key head, a sequence has `queries` × `group` rows. The rows of one query's heads are neighbours.
struct Sequence {
    int64_t index = 0;
    int64_t firstQuery = 0;
    int64_t queries = 0;
    int64_t keys = 0;
};

struct MKI_INTERNAL_API AttentionProblem {
    bool isPaged = false;
    int64_t sequences = 0;
    int64_t queries = 0; ///< This counts the queries of each dense sequence, or of all paged ones together.
    int64_t keys = 0;    ///< A sequence has at most this many keys.
    int64_t keyHeads = 0;
    int64_t group = 0; ///< GQA: this many query heads share each key head.
    int64_t headSize = 0;
    int64_t valueSize = 0;
    int64_t pages = 0;
    int64_t pageSize = 0;

    float scale = 0;
    float softcap = 0;
    bool causal = false;
    int64_t window = 0;

    Mki::TensorDType queryDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType cacheDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType maskDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    HeadStrides qStrides = {};
    HeadStrides kStrides = {};
    HeadStrides vStrides = {};
    HeadStrides yStrides = {};
    HeadStrides maskStrides = {};
    IndexLayout tableLayout = {};
    IndexLayout startsLayout = {};
    IndexLayout lengthsLayout = {};

    /// Describes a valid call of either operation. A call with nothing to write has no key heads.
    static AttentionProblem Of(const Mki::LaunchParam &launch);

    MKI_HOST_DEVICE int64_t Rows(const Sequence &sequence) const { return sequence.queries * group; }

    /// Returns the keys that a query sees under `causal` and the sliding window, before any mask.
    MKI_HOST_DEVICE KeyRange VisibleToQuery(const Sequence &sequence, int64_t query) const
    {
        const int64_t end = causal ? std::max<int64_t>(sequence.keys - sequence.queries + query + 1, 0) : sequence.keys;
        return {window == 0 ? 0 : std::max<int64_t>(end - window, 0), end};
    }
    /// Returns the keys that any row from `firstRow` to `lastRow` sees.
    MKI_HOST_DEVICE KeyRange Visible(const Sequence &sequence, int64_t firstRow, int64_t lastRow) const
    {
        return {VisibleToQuery(sequence, firstRow / group).begin, VisibleToQuery(sequence, lastRow / group).end};
    }
    MKI_HOST_DEVICE KeyRange Visible(const Sequence &sequence) const
    {
        return sequence.queries == 0 ? KeyRange{0, 0} : Visible(sequence, 0, Rows(sequence) - 1);
    }

    /// Returns where a row starts in q, y or the mask.
    MKI_HOST_DEVICE int64_t RowOffset(const HeadStrides &strides, const Sequence &sequence, int64_t keyHead,
                                      int64_t row) const
    {
        return sequence.index * strides.page + (sequence.firstQuery + row / group) * strides.position +
               (keyHead * group + row % group) * strides.head;
    }
};
MKI_FIELDS(AttentionProblem, isPaged, sequences, queries, keys, keyHeads, group, headSize, valueSize, pages, pageSize,
           scale, softcap, causal, window, queryDtype, cacheDtype, maskDtype, qStrides, kStrides, vStrides, yStrides,
           maskStrides, tableLayout, startsLayout, lengthsLayout);

/// Checks what both operations need of q, k and v, whose ranks are known good, and of `scale` and `softcap`. The
/// messages call k and v by these names.
Mki::Status CheckAttentionInputs(const Mki::LaunchParam &launch, std::string_view kName, std::string_view vName);

} // namespace AsdOps::Attention
