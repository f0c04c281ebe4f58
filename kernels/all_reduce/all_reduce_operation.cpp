#include "asdops/params/all_reduce.h"
#include "kernels/shared/collective/collective.h"

namespace AsdOps::AllReduceOp {
using namespace Collective;
using namespace Mki;

OperationSpec AllReduceOperation()
{
    return {.name = "AllReduceOperation",
            .param = &kParamTypeOf<OpParam::AllReduce>,
            .inputs = {{"x"}},
            .inferShape = InferShapeOfInput,
            .inPlace = {{0, 0}},
            .kernels = CombiningKernels("AllReduce")};
}

} // namespace AsdOps::AllReduceOp
