#include "asdops/params/broadcast.h"
#include "kernels/shared/collective/collective.h"

namespace AsdOps::BroadcastOp {
using namespace Collective;
using namespace Mki;

OperationSpec BroadcastOperation()
{
    return {.name = "BroadcastOperation",
            .param = &kParamTypeOf<OpParam::Broadcast>,
            .inputs = {{"x"}},
            .inferShape = InferShapeOfInput,
            .inPlace = {{0, 0}},
            .kernels = MovingKernels("Broadcast")};
}

} // namespace AsdOps::BroadcastOp
