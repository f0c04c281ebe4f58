#include "kernels/shared/attention/kernels.h"

#include "kernels/shared/attention/tiling.h"

namespace AsdOps {
using namespace Mki;
namespace {

constexpr KernelFamily kTensorCores = {"tensorCores",
                                       CheckAttentionOnTensorCores,
                                       AttentionOnTensorCoresTiling,
                                       sizeof(AttentionTilingData),
                                       {kOwnPromises, Promise::STRIDED}};
constexpr KernelFamily kTiled = {"tiled",
                                 nullptr,
                                 AttentionTiling,
                                 sizeof(AttentionTilingData),
                                 {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT}};

} // namespace

std::vector<KernelRow> AttentionRows(std::string_view stem)
{
    std::vector<KernelRow> rows;
    for (const TensorDType dtype : {TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}) {
        const auto add = [&](const char *kind, const KernelFamily &family, KernelFunction cpu) {
            rows.push_back({StrCat(stem, KernelSuffix(dtype), kind, "Kernel"),
                            &family,
                            {.inputs = {dtype}},
                            cpu,
                            MKI_CUDA_KERNEL(AttentionOnCuda)});
        };
        if (dtype != TENSOR_DTYPE_FLOAT) {
            add("TensorCores", kTensorCores, nullptr);
        }
        add("", kTiled, AttentionOnCpu);
    }
    return rows;
}

} // namespace AsdOps
