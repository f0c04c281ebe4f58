#include "kernels/common/cuda/packet.cuh"
#include "kernels/common/value_check.h"

namespace AsdOps {
using namespace Mki;
namespace {

__global__ void CheckValues(const __grid_constant__ ValueCheck check, const void *data, const DataErrorKind *kind,
                            ErrorRecord *record)
{
    for (int64_t position = GridThread(); position < check.elements; position += GridThreads()) {
        if (const int64_t value = check.Read(data, position); !check.Allows(value)) {
            Report(record, check.Error(kind, position, value));
            return;
        }
    }
}

} // namespace

Status CheckValuesOnCuda(const KernelArgs &args, const ValueCheck &check, const void *data, const DataErrorKind &kind)
{
    return Launch(CheckValues, check.launch, args, check, data, &kind, args.run.stream->GetErrorRecord());
}

} // namespace AsdOps
