#include <vector>

#include "asdops/params/moe_route.h"
#include "test_utils/profile.h"

namespace Mki::Test::MoeRouteOp {
namespace {

using AsdOps::OpParam::MoeRoute;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const int64_t experts = source.OneOf({8, 32, 128, 256});
    const TensorSpec logits = source.Dense({std::min<int64_t>(TimesIn(source.Elements(), experts), 8192), experts});
    const MoeRoute param = {.k = experts == 8 ? 2 : 8};
    return {param, {logits}, StrCat(Describe(logits), ", the best ", param.k)};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(MoeRouteOperation, .accuracy = Always<Accuracy::APPROXIMATE>, .workloads = Workloads)

} // namespace Mki::Test::MoeRouteOp
