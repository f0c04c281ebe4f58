#pragma once

#include "kernels/common/teams.h"
#include "kernels/common/tensor_view.h"
#include "kernels/common/work_split.h"

namespace AsdOps::MergeAttentionOp {

/// The outputs are numbered alike.
enum Input : uint8_t { Y, LSE };

struct MergeTilingData {
    int64_t parts = 0;
    int64_t tokens = 0;
    int64_t heads = 0;
    int64_t valueSize = 0;
    /// CPU tasks divide the tokens. Each has a cache line of weights for each part in the scratch.
    WorkSplit split = {};
    Teams teams = {}; ///< A team takes one head of one token.
};
MKI_FIELDS(MergeTilingData, parts, tokens, heads, valueSize, split, teams);

struct MergeCall : MergeTilingData {
    TensorView partY;
    TensorView partLse;
    TensorView y;
    TensorView lse;

    static MergeCall Of(const Mki::KernelArgs &args)
    {
        return {args.Tiling<MergeTilingData>(), TensorView::In(args.launch, Y), TensorView::In(args.launch, LSE),
                TensorView::Out(args.launch, Y), TensorView::Out(args.launch, LSE)};
    }
};

Mki::Status MergeTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status MergeOnCpu(const Mki::KernelArgs &args);
Mki::Status MergeOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::MergeAttentionOp
