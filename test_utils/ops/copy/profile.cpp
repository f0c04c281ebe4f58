#include <vector>

#include "asdops/params/copy.h"
#include "test_utils/profile.h"

namespace Mki::Test::CopyOp {
namespace {

using AsdOps::OpParam::Copy;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = source.Shape();
    const TensorSpec first = source.View(dims);
    const TensorSpec x = first.IsView() ? first : source.View(dims); // views are what most copies are for
    return {Copy{}, {x}, Describe(x)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(CopyOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::CopyOp
