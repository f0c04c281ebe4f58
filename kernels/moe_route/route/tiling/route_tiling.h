#pragma once

#include "asdops/params/moe_route.h"
#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"

namespace AsdOps::MoeRouteOp {

enum Input : uint8_t { LOGITS, BIAS, TOKEN_COUNT };
enum Output : uint8_t { WEIGHTS, EXPERTS };

/// A GPU keeps the keys of a token's experts and groups in shared memory.
inline constexpr int64_t kMaxExperts = 4096;

struct MoeRouteTilingData {
    /// A CPU task has this many rows of scratch: the logits, the bias, and the keys of the experts and of the groups.
    static constexpr int64_t kScratchRows = 4;

    int64_t tokens = 0;
    int64_t experts = 0;
    int64_t rowFloats = 0;
    WorkSplit split = {};    ///< CPU tasks divide the tokens.
    LaunchShape launch = {}; ///< A block of one warp takes a token.
};
MKI_FIELDS(MoeRouteTilingData, tokens, experts, rowFloats, split, launch);

Mki::Status MoeRouteTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status MoeRouteOnCpu(const Mki::KernelArgs &args);
Mki::Status MoeRouteOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::MoeRouteOp
