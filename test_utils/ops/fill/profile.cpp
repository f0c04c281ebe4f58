#include <vector>

#include "asdops/params/fill.h"
#include "test_utils/profile.h"

namespace Mki::Test::FillOp {
namespace {

using AsdOps::OpParam::Fill;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Fill fill = {source.OneOf({0.0, 1.5}), source.Shape(), source.Dtype()};
    return {fill, {}, StrCat(Describe(fill.dims), " with ", fill.value)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 1, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(FillOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::FillOp
