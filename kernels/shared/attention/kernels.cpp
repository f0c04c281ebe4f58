#include "kernels/shared/attention/kernels.h"

#include "kernels/shared/attention/tiling.h"

namespace AsdOps::Attention {
using namespace Mki;
namespace {

constexpr KernelFamily kTensorCores = Family<AttentionTilingData>(
    "tensorCores", CheckAttentionOnTensorCores, AttentionOnTensorCoresTiling, {kOwnPromises, Promise::STRIDED});
constexpr KernelFamily kBf16Dots = Family<AttentionTilingData>("bf16Dots", CheckAttentionInBf16, AttentionInBf16Tiling,
                                                               {kOwnPromises, Promise::STRIDED});
constexpr KernelFamily kTiled = Family<AttentionTilingData>("tiled", nullptr, AttentionTiling,
                                                            {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

std::vector<KernelRow> AttentionEntries(std::string_view stem)
{
    std::vector<KernelRow> entries;
    for (const TensorDType dtype : kFloatDtypes) {
        const auto add = [&](const char *kind, const KernelFamily &family, KernelFunction cpu, KernelFunction cuda) {
            entries.push_back(
                {StrCat(stem, KernelSuffix(dtype), kind, "Kernel"), &family, {.inputs = {dtype}}, cpu, cuda});
        };
        if (dtype != TENSOR_DTYPE_FLOAT) {
            add("TensorCores", kTensorCores, nullptr, MKI_CUDA_KERNEL(AttentionOnCuda));
        }
        if (dtype == TENSOR_DTYPE_BF16) {
            add("Dots", kBf16Dots, AttentionOnCpu, nullptr);
        }
        add("", kTiled, AttentionOnCpu, MKI_CUDA_KERNEL(AttentionOnCuda));
    }
    return entries;
}

} // namespace AsdOps::Attention
