#include "kernels/shared/attention/kernels.h"

#include "kernels/shared/attention/tiling.h"

namespace AsdOps::Attention {
using namespace Mki;
namespace {

constexpr KernelFamily kTensorCores = Family<AttentionTilingData>(
    "tensorCores", CheckAttentionOnTensorCores, AttentionOnTensorCoresTiling, {kOwnPromises, Promise::STRIDED});
constexpr KernelFamily kTiled = Family<AttentionTilingData>("tiled", nullptr, AttentionTiling,
                                                            {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

std::vector<KernelRow> AttentionEntries(std::string_view stem)
{
    std::vector<KernelRow> entries;
    for (const TensorDType dtype : kFloatDtypes) {
        const auto add = [&](const char *kind, const KernelFamily &family, KernelFunction cpu) {
            entries.push_back({StrCat(stem, KernelSuffix(dtype), kind, "Kernel"),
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
    return entries;
}

} // namespace AsdOps::Attention
