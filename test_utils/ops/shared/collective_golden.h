#pragma once

#include <span>
#include <vector>

#include "asdops/params/all_reduce.h"
#include "test_utils/goldens/aten.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Test::CollectiveGoldens {

using AsdOps::OpParam::AllReduce;

inline Result<std::vector<at::Tensor>> InputsOfRanks(GoldenContext context, int64_t ranks)
{
    MKI_ASSIGN_OR_RETURN(const std::vector<HostTensor> all, FromEveryRank(context.hostInTensors[0], ranks));
    context.hostInTensors.assign(all.begin(), all.end());
    std::vector<at::Tensor> inputs(all.size());
    for (size_t rank = 0; rank < all.size(); ++rank) {
        inputs[rank] = Input(context, rank).clone();
    }
    return inputs;
}

inline Status ExpectCombined(const GoldenContext &context, AllReduce::ReduceType type,
                             const std::vector<at::Tensor> &terms)
{
    at::Tensor total = Widen(terms[0]);
    at::Tensor magnitudes = total.abs();
    for (const at::Tensor &term : std::span(terms).subspan(1)) {
        const at::Tensor wide = Widen(term);
        switch (type) {
        case AllReduce::REDUCE_SUM: total = total.add(wide); break;
        case AllReduce::REDUCE_MAX: total = total.maximum(wide); break;
        case AllReduce::REDUCE_MIN: total = total.minimum(wide); break;
        }
        magnitudes = magnitudes.add(wide.abs());
    }
    return ExpectOutput(context, 0, Convert(total, terms[0].scalar_type()),
                        total.is_floating_point() ? magnitudes : at::Tensor());
}

} // namespace Mki::Test::CollectiveGoldens
