#pragma once

// The three attentions as one problem. Dense keys are a cache in which each sequence has one page, and ragged keys are
// one page that all sequences share.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/common/extents.h"
#include "mki/export.h"
#include "mki/operation.h"

namespace AsdOps::Attention {

inline constexpr int64_t kMaxHeadSize = 1024;

enum AttentionInput : uint8_t { ATTENTION_Q, ATTENTION_K, ATTENTION_V };

/// The numbers of an operation's further inputs.
struct AttentionInputs {
    static constexpr size_t kNone = 255;

    size_t mask = kNone;
    size_t pageTable = kNone;
    size_t queryStarts = kNone;
    size_t keyStarts = kNone;
    size_t kvLengths = kNone;
    size_t sinks = kNone;
    size_t keyRanges = kNone;
    size_t kScales = kNone;
    size_t vScales = kNone;
};
inline constexpr AttentionInputs kDenseInputs = {.mask = 3, .sinks = 4};
inline constexpr AttentionInputs kPagedInputs = {
    .pageTable = 3, .queryStarts = 4, .kvLengths = 5, .sinks = 6, .keyRanges = 7, .kScales = 8, .vScales = 9};
inline constexpr AttentionInputs kRaggedInputs = {.queryStarts = 3, .keyStarts = 4, .sinks = 5, .keyRanges = 6};

/// These strides count elements. For the mask, a position is a query and an element is a key.
struct HeadStrides {
    int64_t page = 0; ///< Between the sequences of a dense tensor. Packed tokens have 0.
    int64_t position = 0;
    int64_t head = 0;
    int64_t element = 0;

    MKI_HOST_DEVICE bool operator==(const HeadStrides &other) const
    {
        return page == other.page && position == other.position && head == other.head && element == other.element;
    }
};
MKI_FIELDS(HeadStrides, page, position, head, element);

/// Keys `begin` to `end` - 1. It has no defaults, because kernels keep arrays of it that need none.
struct KeyRange {
    int64_t begin;
    int64_t end;

    MKI_HOST_DEVICE bool IsEmpty() const { return begin >= end; }
    MKI_HOST_DEVICE bool Contains(int64_t key) const { return key >= begin && key < end; }
    MKI_HOST_DEVICE KeyRange Intersection(KeyRange other) const
    {
        return {std::max(begin, other.begin), std::min(end, other.end)};
    }
    /// The least range that contains both.
    MKI_HOST_DEVICE KeyRange Hull(KeyRange other) const
    {
        return IsEmpty()         ? other
               : other.IsEmpty() ? *this
                                 : KeyRange{std::min(begin, other.begin), std::max(end, other.end)};
    }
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
    int64_t firstKey = 0; ///< Among ragged keys.
};

struct MKI_INTERNAL_API AttentionProblem {
    bool isPaged = false;
    bool isRagged = false;
    int64_t sequences = 0;
    int64_t queries = 0; ///< This counts the queries of each dense sequence, or of all others together.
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
    bool hasKeyRanges = false;

    Mki::TensorDType queryDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType cacheDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    Mki::TensorDType maskDtype = Mki::TENSOR_DTYPE_UNDEFINED;
    HeadStrides qStrides = {};
    HeadStrides kStrides = {};
    HeadStrides vStrides = {};
    HeadStrides yStrides = {};
    HeadStrides maskStrides = {};
    /// The mask has this many distinct sequences, heads and queries: 1 along an axis where it is broadcast.
    int64_t maskSequences = 0;
    int64_t maskHeads = 0;
    int64_t maskQueries = 0;

    /// Describes a valid call of any of the operations. A call with nothing to write has no key heads.
    static AttentionProblem Of(const Mki::LaunchParam &launch);

    MKI_HOST_DEVICE bool IsDense() const { return !isPaged && !isRagged; }
    MKI_HOST_DEVICE bool HasScales() const { return cacheDtype == Mki::TENSOR_DTYPE_INT8; }
    const AttentionInputs &Inputs() const { return isPaged ? kPagedInputs : isRagged ? kRaggedInputs : kDenseInputs; }
    MKI_HOST_DEVICE int64_t MaskRows() const { return maskSequences * maskHeads * maskQueries; }
    MKI_HOST_DEVICE int64_t Rows(const Sequence &sequence) const { return sequence.queries * group; }

    /// Returns the keys that a query sees under `causal` and the sliding window, before any mask or key ranges.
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
MKI_FIELDS(AttentionProblem, isPaged, isRagged, sequences, queries, keys, keyHeads, group, headSize, valueSize, pages,
           pageSize, scale, softcap, causal, window, hasKeyRanges, queryDtype, cacheDtype, maskDtype, qStrides,
           kStrides, vStrides, yStrides, maskStrides, maskSequences, maskHeads, maskQueries);

/// Checks what all three operations need of q, k and v, whose ranks are known good, and of the parameters, the sinks
/// and the key ranges, and appends the outputs. The messages call k and v by these names.
Mki::Status InferAttention(const Mki::LaunchParam &launch, std::string_view kName, std::string_view vName,
                           Mki::Shapes &shapes);

} // namespace AsdOps::Attention
