// cuBLASLt's matrices lie by columns, so it is asked for `outᵀ = rightᵀ × leftᵀ`, which has the same bytes.
#include "kernels/shared/gemm/cublaslt.h"

#ifndef MKI_WITH_CUBLASLT
namespace AsdOps::Gemm {
bool IsBuiltWithCublasLt() { return false; }
Mki::Verdict CheckCublasLt(const Mki::LaunchParam &, const MatrixProduct &)
{
    return Mki::Verdict::Refuse("no cuBLASLt");
}
Mki::Status PrepareCublasLt(const Mki::LaunchParam &, const MatrixProduct &, Mki::KernelInfo &) { return {}; }
std::optional<Mki::Status> LaunchCublasLt(const Mki::KernelArgs &, const void *) { return std::nullopt; }
} // namespace AsdOps::Gemm
#else

#include <cublasLt.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>

#include "kernels/common/plan_state.h"
#include "kernels/shared/gemm/library_layout.h"
#include "mki/internal/optional_library.h"
#include "mki/runtime/cuda/runtime.h"
#include "mki/utils/log/log.h"

#ifndef MKI_CUBLASLT_FILE
#define MKI_CUBLASLT_FILE StrCat("libcublasLt.so.", CUBLAS_VER_MAJOR)
#endif

namespace AsdOps::Gemm {
using namespace Mki;
namespace {

// The `Init` functions put a descriptor in the caller's memory, so that a launch allocates nothing.
struct CublasLt {
    Mki::Detail::OptionalLibrary library{MKI_CUBLASLT_FILE};
    // NOLINTBEGIN(readability-identifier-naming): cuBLASLt's names
    MKI_IMPORT(library, cublasLtGetStatusString);
    MKI_IMPORT(library, cublasLtCreate);
    MKI_IMPORT(library, cublasLtMatmulDescInit_internal);
    MKI_IMPORT(library, cublasLtMatmulDescSetAttribute);
    MKI_IMPORT(library, cublasLtMatrixLayoutInit_internal);
    MKI_IMPORT(library, cublasLtMatrixLayoutSetAttribute);
    MKI_IMPORT(library, cublasLtMatmulPreferenceInit_internal);
    MKI_IMPORT(library, cublasLtMatmulPreferenceSetAttribute);
    MKI_IMPORT(library, cublasLtMatmulAlgoGetHeuristic);
    MKI_IMPORT(library, cublasLtMatmul);
    // NOLINTEND(readability-identifier-naming)
};

const CublasLt &Api()
{
    static const CublasLt kApi;
    return kApi;
}

Status Check(cublasStatus_t status)
{
    const ErrorCode code =
        status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::RESOURCE_EXHAUSTED : ErrorCode::DEVICE_ERROR;
    return status == CUBLAS_STATUS_SUCCESS ? Status() : Fail(code, "cuBLASLt: ", Api().cublasLtGetStatusString(status));
}

// Returns the handle of a device, which must be the current one. Handles last as long as the process, since destroying
// one waits for the GPU.
Result<cublasLtHandle_t> HandleOf(int32_t ordinal)
{
    static std::mutex mutex;
    static std::map<int32_t, cublasLtHandle_t> handles;
    const std::scoped_lock lock(mutex);
    if (!handles.contains(ordinal)) {
        cublasLtHandle_t handle = nullptr;
        MKI_RETURN_IF_ERROR(Check(Api().cublasLtCreate(&handle)));
        handles[ordinal] = handle;
    }
    return handles[ordinal];
}

constexpr uint32_t kTensorAlignment = 16;
constexpr size_t kWorkspaceAlignment = 256;

// This is the size that NVIDIA advises. It does not depend on the algorithm, so a plan for an absent GPU knows its
// scratch too.
uint64_t WorkspaceBytes(const Target &target) { return uint64_t{target.computeCapability >= 90 ? 32U : 4U} << 20; }

struct CublasLtPlan {
    MatrixProduct product = {};
    cublasLtHandle_t handle = nullptr;
    std::optional<cublasLtMatmulAlgo_t> algorithm = {};
};

template <class Object, class Attribute, class Value>
Status Set(cublasStatus_t (*set)(Object *, Attribute, const void *, size_t), Object &object, Attribute attribute,
           Value value)
{
    return Check(set(&object, attribute, &value, sizeof(value)));
}

cudaDataType_t TypeOf(TensorDType dtype)
{
    return dtype == TENSOR_DTYPE_FLOAT ? CUDA_R_32F : dtype == TENSOR_DTYPE_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
}

// They hold the address of the bias, so each launch has its own.
struct Descriptors {
    cublasLtMatmulDescOpaque_t operation = {};
    cublasLtMatrixLayoutOpaque_t right = {};
    cublasLtMatrixLayoutOpaque_t left = {};
    cublasLtMatrixLayoutOpaque_t out = {};

    // `bias` is 0 for none.
    Status Describe(const LaunchParam &launch, const MatrixProduct &product, uintptr_t bias)
    {
        // A matrix of ours that lies by rows is already its own transpose to cuBLASLt.
        const auto describe = [&](cublasLtMatrixLayoutOpaque_t &layout, size_t operand, int64_t rows, int64_t columns,
                                  MatrixStrides strides) {
            const TensorDesc &desc =
                operand == MatrixProduct::kOut ? launch.GetOutDesc(0) : launch.GetInDesc(kLeftInput);
            const bool liesByRows = strides.column == 1;
            MKI_RETURN_IF_ERROR(Check(Api().cublasLtMatrixLayoutInit_internal(
                &layout, sizeof(layout), TypeOf(desc.dtype), liesByRows ? columns : rows, liesByRows ? rows : columns,
                liesByRows ? strides.row : strides.column)));
            if (product.batch.Count() == 1) {
                return Status();
            }
            const auto set = Api().cublasLtMatrixLayoutSetAttribute;
            const auto count = static_cast<int32_t>(product.batch.Count());
            MKI_RETURN_IF_ERROR(Set(set, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count));
            return Set(set, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, product.batch.strides[operand][0]);
        };
        MKI_RETURN_IF_ERROR(describe(right, MatrixProduct::kRight, product.depth, product.columns, product.right));
        MKI_RETURN_IF_ERROR(describe(left, MatrixProduct::kLeft, product.rows, product.depth, product.left));
        MKI_RETURN_IF_ERROR(describe(out, MatrixProduct::kOut, product.rows, product.columns, product.out));
        return DescribeOperation(product, bias);
    }

    Status DescribeOperation(const MatrixProduct &product, uintptr_t bias)
    {
        // This compute type keeps every digit of float32 factors. TF32 has a type of its own.
        MKI_RETURN_IF_ERROR(Check(
            Api().cublasLtMatmulDescInit_internal(&operation, sizeof(operation), CUBLAS_COMPUTE_32F, CUDA_R_32F)));
        const auto set = Api().cublasLtMatmulDescSetAttribute;
        const auto transposeOf = [](MatrixStrides strides) -> int32_t {
            return strides.column == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
        };
        MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_TRANSA, transposeOf(product.right)));
        MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_TRANSB, transposeOf(product.left)));
        if (bias != 0) {
            MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{CUBLASLT_EPILOGUE_BIAS}));
            MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
        }
        return {};
    }
};

// What an algorithm needs of a matrix's address, it also needs of its strides.
uint32_t AlignmentOf(TensorDType dtype, MatrixStrides strides, int64_t batchStride)
{
    const int64_t elements = std::gcd(std::max(strides.row, strides.column), batchStride);
    return static_cast<uint32_t>(std::gcd(elements * ElementSize(dtype), int64_t{kTensorAlignment}));
}

Status DescribeWishes(const LaunchParam &launch, const MatrixProduct &product, cublasLtMatmulPreferenceOpaque_t &wishes)
{
    MKI_RETURN_IF_ERROR(Check(Api().cublasLtMatmulPreferenceInit_internal(&wishes, sizeof(wishes))));
    const auto set = Api().cublasLtMatmulPreferenceSetAttribute;
    MKI_RETURN_IF_ERROR(Set(set, wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, WorkspaceBytes(launch.GetTarget())));
    // The other ways to merge the parts of a sum round each of them to the output's dtype.
    MKI_RETURN_IF_ERROR(
        Set(set, wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
    const auto allow = [&](cublasLtMatmulPreferenceAttributes_t ofMatrix, size_t operand, MatrixStrides strides) {
        const TensorDesc &desc = operand == MatrixProduct::kOut ? launch.GetOutDesc(0) : launch.GetInDesc(kLeftInput);
        const int64_t batchStride = product.batch.Count() > 1 ? product.batch.strides[operand][0] : 0;
        return Set(set, wishes, ofMatrix, AlignmentOf(desc.dtype, strides, batchStride));
    };
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, MatrixProduct::kRight, product.right));
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, MatrixProduct::kLeft, product.left));
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, MatrixProduct::kOut, product.out));
    return allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, MatrixProduct::kOut, product.out);
}

Status ChooseAlgorithm(const LaunchParam &launch, CublasLtPlan &plan)
{
    const int32_t ordinal = launch.GetTarget().device.ordinal;
    const Cuda::DeviceScope scope(ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    const Cuda::OutsideCapture outside; // a new handle allocates, and a call by name may be planned during a capture
    MKI_ASSIGN_OR_RETURN(plan.handle, HandleOf(ordinal));
    Descriptors call;
    // The choice looks only at the alignment of the bias's address.
    MKI_RETURN_IF_ERROR(call.Describe(launch, plan.product, launch.HasInTensor(kBiasInput) ? kTensorAlignment : 0));
    cublasLtMatmulPreferenceOpaque_t wishes = {};
    MKI_RETURN_IF_ERROR(DescribeWishes(launch, plan.product, wishes));
    cublasLtMatmulHeuristicResult_t choice = {};
    int found = 0;
    MKI_RETURN_IF_ERROR(Check(Api().cublasLtMatmulAlgoGetHeuristic(
        plan.handle, &call.operation, &call.right, &call.left, &call.out, &call.out, &wishes, 1, &choice, &found)));
    MKI_RETURN_IF_ERROR(Check(found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : choice.state));
    plan.algorithm = choice.algo;
    return {};
}

} // namespace

bool IsBuiltWithCublasLt() { return true; }

Verdict CheckCublasLt(const LaunchParam &launch, const MatrixProduct &product)
{
    // Up to here our kernels read each factor once, or the product is too small for tensor cores to matter.
    constexpr int64_t kMinSide = 5;
    constexpr int64_t kMinDepth = 17;
    constexpr int64_t kMaxBatches = 65535;
    if (std::min(product.rows, product.columns) < kMinSide || product.depth < kMinDepth) {
        return Verdict::Refuse("needs at least {0} rows and columns, and {1} terms", kMinSide, kMinDepth);
    }
    if (product.batch.Count() > kMaxBatches) {
        return Verdict::Refuse("needs at most {0} matrices", kMaxBatches);
    }
    if (const Verdict verdict = CheckLibraryLayout(launch, product); !verdict.Accepted()) {
        return verdict;
    }
    // The machine of a GPU that is not here is taken to have the library.
    if (launch.GetTarget().IsPresent() && !Api().library.IsComplete()) {
        return Verdict::Refuse("libcublasLt.so.{0} cannot be loaded", CUBLAS_VER_MAJOR);
    }
    return Verdict::Accept();
}

Status PrepareCublasLt(const LaunchParam &launch, const MatrixProduct &product, KernelInfo &info)
{
    const Target &target = launch.GetTarget();
    info.SetScratchBytes(std::max(info.GetScratchBytes(), WorkspaceBytes(target) + kWorkspaceAlignment));
    CublasLtPlan &plan = PlanState<CublasLtPlan>::Reuse(info);
    plan = {.product = product};
    if (const Status status = target.IsPresent() ? ChooseAlgorithm(launch, plan) : Status(); !status.Ok()) {
        MKI_LOG(WARN) << "mki uses its own kernel for the product " << ToString(launch.GetOutDesc(0)) << ": "
                      << status.Message();
    }
    return {};
}

std::optional<Status> LaunchCublasLt(const KernelArgs &args, const void *right)
{
    const auto address = [](const void *data) { return reinterpret_cast<uintptr_t>(data); };
    const uintptr_t bias = address(args.In(kBiasInput));
    const CublasLtPlan &plan = PlanState<CublasLtPlan>::Of(args.info);
    if (!plan.algorithm ||
        (address(args.In(kLeftInput)) | address(right) | bias | address(args.Out(0))) % kTensorAlignment != 0) {
        return std::nullopt;
    }
    Descriptors call;
    MKI_RETURN_IF_ERROR(call.Describe(args.launch, plan.product, bias));
    void *workspace = args.run.scratch.data();
    size_t room = args.run.scratch.size();
    const size_t bytes = WorkspaceBytes(args.launch.GetTarget());
    const float one = 1;
    const float zero = 0;
    const cublasStatus_t status = Api().cublasLtMatmul(
        plan.handle, &call.operation, &one, right, &call.right, args.In(kLeftInput), &call.left, &zero, args.Out(0),
        &call.out, args.Out(0), &call.out, &*plan.algorithm, std::align(kWorkspaceAlignment, bytes, workspace, room),
        bytes, static_cast<cudaStream_t>(args.run.stream->Handle()));
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? std::nullopt : std::optional(Check(status));
}

} // namespace AsdOps::Gemm
#endif
