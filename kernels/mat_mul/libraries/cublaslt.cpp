// MatMul by cuBLASLt. Its matrices lie by columns, so it is asked for `outᵀ = rightᵀ × leftᵀ`, which has the same
// bytes.
#include "kernels/mat_mul/libraries/libraries.h"

#ifndef MKI_CUBLASLT_FOLDER
void AsdOps::AddCublasLtRows(std::vector<Mki::KernelRow> &) {}
#else

#include <cublasLt.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>

#include "kernels/common/optional_library.h"
#include "kernels/mat_mul/few_rows/tiling/few_rows_tiling.h"
#include "kernels/mat_mul/mat_mul_kernels.h"
#include "kernels/mat_mul/operands.h"
#include "kernels/mat_mul/packed/tiling/packed_tiling.h"
#include "mki/cuda/runtime.h"
#include "mki/utils/log/log.h"

namespace AsdOps {
using namespace Mki;
namespace {

struct CublasLt {
    OptionalLibrary library = {StrCat("libcublasLt.so.", CUBLAS_VER_MAJOR), MKI_CUBLASLT_FOLDER};
    MKI_IMPORT(library, cublasLtGetStatusString);
    MKI_IMPORT(library, cublasLtCreate);
    MKI_IMPORT(library, cublasLtMatmulDescCreate);
    MKI_IMPORT(library, cublasLtMatmulDescDestroy);
    MKI_IMPORT(library, cublasLtMatmulDescSetAttribute);
    MKI_IMPORT(library, cublasLtMatrixLayoutCreate);
    MKI_IMPORT(library, cublasLtMatrixLayoutDestroy);
    MKI_IMPORT(library, cublasLtMatrixLayoutSetAttribute);
    MKI_IMPORT(library, cublasLtMatmulPreferenceCreate);
    MKI_IMPORT(library, cublasLtMatmulPreferenceDestroy);
    MKI_IMPORT(library, cublasLtMatmulPreferenceSetAttribute);
    MKI_IMPORT(library, cublasLtMatmulAlgoGetHeuristic);
    MKI_IMPORT(library, cublasLtMatmul);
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

// One for each device, which must be the current one. They last as long as the process, since destroying one waits
// for the GPU.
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
constexpr uint64_t kMostWorkspace = uint64_t{32} << 20;

using SharedLayout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;
using SharedOperation = std::shared_ptr<cublasLtMatmulDescOpaque_t>;

struct Plan {
    cublasLtHandle_t handle = nullptr;
    SharedLayout right;
    SharedLayout left;
    SharedLayout out;
    cublasLtMatmulHeuristicResult_t choice = {};
};

template <class Object, class Attribute, class Value>
Status Set(cublasStatus_t (*set)(Object *, Attribute, const void *, size_t), const std::shared_ptr<Object> &object,
           Attribute attribute, Value value)
{
    return Check(set(object.get(), attribute, &value, sizeof(value)));
}

cudaDataType_t TypeOf(TensorDType dtype)
{
    return dtype == TENSOR_DTYPE_FLOAT ? CUDA_R_32F : dtype == TENSOR_DTYPE_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
}

// Our `[rows, columns]` as it lies. One that lies by rows is already its own transpose to cuBLASLt.
Result<SharedLayout> DescribeMatrix(TensorDType dtype, int64_t rows, int64_t columns, MatrixStrides strides,
                                    const Layout &batch, size_t operand)
{
    const CublasLt &api = Api();
    const bool liesByRows = strides.column == 1;
    MKI_ASSIGN_OR_RETURN(SharedLayout layout,
                         Create<Check>(api.cublasLtMatrixLayoutCreate, api.cublasLtMatrixLayoutDestroy, TypeOf(dtype),
                                       liesByRows ? columns : rows, liesByRows ? rows : columns,
                                       liesByRows ? strides.row : strides.column));
    if (batch.Count() > 1) {
        const auto set = api.cublasLtMatrixLayoutSetAttribute;
        MKI_RETURN_IF_ERROR(Set(set, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(batch.Count())));
        MKI_RETURN_IF_ERROR(Set(set, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch.strides[operand][0]));
    }
    return layout;
}

// It holds the address of the bias, 0 for none, so each launch has its own.
Result<SharedOperation> DescribeOperation(const MatrixProduct &product, uintptr_t bias)
{
    // This compute type keeps every digit of float32 factors. TF32 has a type of its own.
    const CublasLt &api = Api();
    MKI_ASSIGN_OR_RETURN(
        SharedOperation operation,
        Create<Check>(api.cublasLtMatmulDescCreate, api.cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    const auto set = api.cublasLtMatmulDescSetAttribute;
    const auto transposeOf = [](MatrixStrides strides) -> int32_t {
        return strides.column == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
    };
    MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_TRANSA, transposeOf(product.right)));
    MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_TRANSB, transposeOf(product.left)));
    if (bias != 0) {
        MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{CUBLASLT_EPILOGUE_BIAS}));
        MKI_RETURN_IF_ERROR(Set(set, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
    }
    return operation;
}

// What an algorithm needs of a matrix's address, it also needs of its strides.
uint32_t AlignmentOf(TensorDType dtype, MatrixStrides strides, int64_t batchStride)
{
    const int64_t elements = std::gcd(std::max(strides.row, strides.column), batchStride);
    return static_cast<uint32_t>(std::gcd(elements * ElementSize(dtype), int64_t{kTensorAlignment}));
}

Status ChooseAlgorithm(const LaunchParam &launch, const MatrixProduct &product, const SharedOperation &operation,
                       Plan &plan)
{
    const CublasLt &api = Api();
    MKI_ASSIGN_OR_RETURN(const auto wishes,
                         Create<Check>(api.cublasLtMatmulPreferenceCreate, api.cublasLtMatmulPreferenceDestroy));
    const auto set = api.cublasLtMatmulPreferenceSetAttribute;
    MKI_RETURN_IF_ERROR(Set(set, wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace));
    // The other ways to merge the parts of a sum round each of them to the output's dtype.
    MKI_RETURN_IF_ERROR(
        Set(set, wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
    const auto allow = [&](cublasLtMatmulPreferenceAttributes_t ofMatrix, size_t operand, MatrixStrides strides) {
        const TensorDesc &desc = operand == MatrixProduct::kOut ? launch.GetOutDesc(0) : launch.GetInDesc(0);
        const int64_t batchStride = product.batch.Count() > 1 ? product.batch.strides[operand][0] : 0;
        return Set(set, wishes, ofMatrix, AlignmentOf(desc.dtype, strides, batchStride));
    };
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, MatrixProduct::kRight, product.right));
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, MatrixProduct::kLeft, product.left));
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, MatrixProduct::kOut, product.out));
    MKI_RETURN_IF_ERROR(allow(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, MatrixProduct::kOut, product.out));
    int found = 0;
    MKI_RETURN_IF_ERROR(Check(api.cublasLtMatmulAlgoGetHeuristic(plan.handle, operation.get(), plan.right.get(),
                                                                 plan.left.get(), plan.out.get(), plan.out.get(),
                                                                 wishes.get(), 1, &plan.choice, &found)));
    return Check(found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : plan.choice.state);
}

Result<Plan> MakePlan(const LaunchParam &launch, const MatrixProduct &product)
{
    const int32_t ordinal = launch.GetTarget().device.ordinal;
    const Cuda::DeviceScope scope(ordinal);
    MKI_RETURN_IF_ERROR(scope.GetStatus());
    const Cuda::OutsideCapture outside; // a new handle allocates, and a call by name may be planned during a capture
    const TensorDType dtype = launch.GetInDesc(0).dtype;
    Plan plan;
    MKI_ASSIGN_OR_RETURN(plan.handle, HandleOf(ordinal));
    MKI_ASSIGN_OR_RETURN(plan.right, DescribeMatrix(dtype, product.depth, product.columns, product.right, product.batch,
                                                    MatrixProduct::kRight));
    MKI_ASSIGN_OR_RETURN(plan.left, DescribeMatrix(dtype, product.rows, product.depth, product.left, product.batch,
                                                   MatrixProduct::kLeft));
    MKI_ASSIGN_OR_RETURN(plan.out, DescribeMatrix(launch.GetOutDesc(0).dtype, product.rows, product.columns,
                                                  product.out, product.batch, MatrixProduct::kOut));
    // The choice looks only at the alignment of the bias's address.
    MKI_ASSIGN_OR_RETURN(const SharedOperation operation,
                         DescribeOperation(product, launch.HasInTensor(kBiasInput) ? kTensorAlignment : 0));
    MKI_RETURN_IF_ERROR(ChooseAlgorithm(launch, product, operation, plan));
    return plan;
}

Verdict CheckCublasLt(const LaunchParam &launch)
{
    // Up to here our kernels read each factor once, or the product is too small for tensor cores to matter.
    constexpr int64_t kLeastSide = MatMulFewRowsTilingData::kRowsAtOnce + 1;
    constexpr int64_t kLeastDepth = 17;
    constexpr int64_t kMostBatches = 65535;
    const MatrixProduct product = ProductOf(launch);
    if (std::min(product.rows, product.columns) < kLeastSide || product.depth < kLeastDepth) {
        return Verdict::Refuse("needs at least {0} rows and columns, and {1} terms", kLeastSide, kLeastDepth);
    }
    if (product.batch.Count() > kMostBatches) {
        return Verdict::Refuse("needs at most {0} matrices", kMostBatches);
    }
    if (const Verdict verdict = CheckLibraryLayout(launch, product); !verdict.Accepted()) {
        return verdict;
    }
    if (const Result<Target> here = Target::Of(launch.GetTarget().device); !here.Ok() || *here != launch.GetTarget()) {
        return Verdict::Refuse("cuBLASLt plans only for a GPU that is in this machine");
    }
    if (!Api().library.IsComplete()) {
        return Verdict::Refuse("libcublasLt.so.{0} cannot be loaded", CUBLAS_VER_MAJOR);
    }
    return Verdict::Accept();
}

// Only cuBLASLt knows whether it has an algorithm, and only a launch whether that takes its addresses. Where either
// fails, the row launches the packed kernel, whose tiling it therefore has.
Status PrepareCublasLt(const LaunchParam &launch, KernelInfo &info)
{
    const Result<Plan> plan = MakePlan(launch, info.GetTiling<MatMulPackedTilingData>().product);
    if (!plan.Ok()) {
        MKI_LOG(WARN) << "MatMulOperation uses its own kernel for " << ToString(launch.GetOutDesc(0)) << ": "
                      << plan.GetStatus().Message();
        info.SetState(nullptr);
        return {};
    }
    const size_t bytes = plan->choice.workspaceSize;
    info.SetScratchBytes(bytes == 0 ? 0 : bytes + kWorkspaceAlignment);
    info.SetState(std::make_shared<const Plan>(*plan));
    return {};
}

Status MatMulByCublasLt(const KernelArgs &args)
{
    const auto address = [](const void *data) { return reinterpret_cast<uintptr_t>(data); };
    const uintptr_t bias = address(args.In(kBiasInput));
    const Plan *plan = args.info.GetState<Plan>();
    if (plan == nullptr ||
        (address(args.In(0)) | address(args.In(1)) | bias | address(args.Out(0))) % kTensorAlignment != 0) {
        return MatMulPackedOnCuda(args);
    }
    MKI_ASSIGN_OR_RETURN(const SharedOperation operation,
                         DescribeOperation(args.Tiling<MatMulPackedTilingData>().product, bias));
    void *workspace = args.run.scratch.data();
    size_t room = args.run.scratch.size();
    const size_t bytes = plan->choice.workspaceSize;
    const float one = 1;
    const float zero = 0;
    const cublasStatus_t status = Api().cublasLtMatmul(
        plan->handle, operation.get(), &one, args.In(1), plan->right.get(), args.In(0), plan->left.get(), &zero,
        args.Out(0), plan->out.get(), args.Out(0), plan->out.get(), &plan->choice.algo,
        bytes == 0 ? nullptr : std::align(kWorkspaceAlignment, bytes, workspace, room), bytes,
        static_cast<cudaStream_t>(args.run.stream->Handle()));
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? MatMulPackedOnCuda(args) : Check(status);
}

constexpr KernelFamily kCublasLt = {"cublasLt", CheckCublasLt,  MatMulPackedTiling, sizeof(MatMulPackedTilingData),
                                    {},         PrepareCublasLt};

} // namespace

void AddCublasLtRows(std::vector<KernelRow> &rows)
{
    for (const TensorDType dtype : {TENSOR_DTYPE_BF16, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_FLOAT}) {
        rows.insert(rows.begin(), {StrCat("MatMul", KernelSuffix(dtype), "CublasLtKernel"),
                                   &kCublasLt,
                                   {.inputs = {dtype}},
                                   nullptr,
                                   MatMulByCublasLt});
    }
}

} // namespace AsdOps
#endif
