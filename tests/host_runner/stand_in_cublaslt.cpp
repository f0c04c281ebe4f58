// A plug-in that brings the cuBLASLt rows to the host runner. It has cuBLASLt's soname, so they call the functions
// below, which do by the definition what cublasLt.h describes, and refuse what it forbids.
#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include "asdops/plugin.h"
#include "kernels/mat_mul/libraries/libraries.h"
#include "tests/host_runner/runner/runtime_api.h"

namespace {

using namespace Mki;

constexpr uint64_t kWorkspaceBytes = 1000;
constexpr uint64_t kWorkspaceAlignment = 256;

// Any of the three descriptors.
struct Attributes {
    std::map<int, uint64_t> values;

    uint64_t Get(int attribute, uint64_t byDefault = 0) const
    {
        return values.contains(attribute) ? values.at(attribute) : byDefault;
    }
};

const Attributes &Read(const void *descriptor) { return *static_cast<const Attributes *>(descriptor); }

template <class Descriptor> cublasStatus_t New(Descriptor *descriptor, std::map<int, uint64_t> values = {})
{
    *descriptor = reinterpret_cast<Descriptor>(new Attributes{std::move(values)});
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Delete(void *descriptor)
{
    delete static_cast<Attributes *>(descriptor);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Set(void *descriptor, int attribute, const void *value, size_t bytes, bool has64Bits)
{
    if (bytes != (has64Bits ? 8 : 4)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    std::memcpy(&static_cast<Attributes *>(descriptor)->values[attribute], value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

// It lies by columns. Its extents and steps are those after any transposition.
struct Matrix {
    Matrix(cublasLtMatrixLayout_t descriptor, const void *address, uint64_t operation = CUBLAS_OP_N)
        : data(static_cast<std::byte *>(const_cast<void *>(address)))
    {
        const Attributes &layout = Read(descriptor);
        type = layout.Get(CUBLASLT_MATRIX_LAYOUT_TYPE);
        rows = layout.Get(CUBLASLT_MATRIX_LAYOUT_ROWS);
        columns = layout.Get(CUBLASLT_MATRIX_LAYOUT_COLS);
        columnStep = layout.Get(CUBLASLT_MATRIX_LAYOUT_LD);
        count = layout.Get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1);
        batchStep = layout.Get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
        if (operation == CUBLAS_OP_T) {
            std::swap(rows, columns);
            std::swap(rowStep, columnStep);
        }
    }

    uint64_t Width() const { return type == CUDA_R_32F ? 4 : 2; }
    bool IsAligned(uint64_t bytes) const
    {
        const uint64_t step = std::gcd(std::max(rowStep, columnStep), batchStep) * Width();
        return reinterpret_cast<uintptr_t>(data) % bytes == 0 && step % bytes == 0;
    }

    template <class Use> auto Visit(uint64_t matrix, uint64_t row, uint64_t column, Use use) const
    {
        void *at = data + (matrix * batchStep + row * rowStep + column * columnStep) * Width();
        return type == CUDA_R_32F   ? use(*static_cast<float *>(at))
               : type == CUDA_R_16F ? use(*static_cast<fp16_t *>(at))
                                    : use(*static_cast<bf16_t *>(at));
    }
    double At(uint64_t matrix, uint64_t row, uint64_t column) const
    {
        return Visit(matrix, row, column, [](auto value) { return static_cast<float>(value); });
    }

    std::byte *data;
    uint64_t type = 0;
    uint64_t rows = 0;
    uint64_t columns = 0;
    uint64_t count = 0;
    uint64_t rowStep = 1;
    uint64_t columnStep = 0;
    uint64_t batchStep = 0;
};

void Multiply(const Matrix &a, const Matrix &b, const Matrix &bias, const Matrix &d)
{
    for (uint64_t i = 0; i < d.count * d.rows * d.columns; ++i) {
        const uint64_t matrix = i / d.rows / d.columns;
        const uint64_t row = i % d.rows;
        const uint64_t column = i / d.rows % d.columns;
        double sum = bias.data != nullptr ? bias.At(0, row, 0) : 0;
        for (uint64_t term = 0; term < a.columns; ++term) {
            sum += a.At(matrix, row, term) * b.At(matrix, term, column);
        }
        d.Visit(matrix, row, column, [sum]<class T>(T &element) { element = static_cast<T>(sum); });
    }
}

Plugin Describe()
{
    std::vector<KernelRow> rows;
    AsdOps::AddCublasLtRows(rows);
    Plugin plugin;
    for (const KernelRow &row : rows) {
        plugin.kernels.push_back({"MatMulOperation", row});
    }
    return plugin;
}

} // namespace

MKI_EXPORT_PLUGIN(Describe)

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): declared by NVIDIA
const char *cublasLtGetStatusString(cublasStatus_t) { return "the stand-in refuses the call"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation, cublasComputeType_t sums,
                                        cudaDataType_t scales)
{
    return sums == CUBLAS_COMPUTE_32F && scales == CUDA_R_32F ? New(operation) : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading)
{
    if (std::cmp_less(leading, rows)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    return New(layout, {{CUBLASLT_MATRIX_LAYOUT_TYPE, type},
                        {CUBLASLT_MATRIX_LAYOUT_ROWS, rows},
                        {CUBLASLT_MATRIX_LAYOUT_COLS, columns},
                        {CUBLASLT_MATRIX_LAYOUT_LD, leading}});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *wishes) { return New(wishes); }

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return Delete(operation); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return Delete(layout); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t wishes) { return Delete(wishes); }

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes)
{
    return Set(operation, attribute, value, bytes, attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void *value,
                                                size_t bytes)
{
    return Set(layout, attribute, value, bytes, attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t wishes,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
                                                    size_t bytes)
{
    return Set(wishes, attribute, value, bytes, attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

// The algorithm needs all the alignment that it is offered, and a workspace.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t wishes, int,
                                              cublasLtMatmulHeuristicResult_t *choice, int *found)
{
    const auto offered = [wishes](int ofMatrix) { return Read(wishes).Get(ofMatrix, 256); };
    choice->algo = {{offered(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES),
                     offered(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES),
                     std::max(offered(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES),
                              offered(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES))}};
    choice->workspaceSize = kWorkspaceBytes;
    choice->state = CUBLAS_STATUS_SUCCESS;
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t descriptor, const void *alpha, const void *dataOfA,
                              cublasLtMatrixLayout_t ofA, const void *dataOfB, cublasLtMatrixLayout_t ofB,
                              const void *beta, const void *, cublasLtMatrixLayout_t, void *dataOfD,
                              cublasLtMatrixLayout_t ofD, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspaceBytes, cudaStream_t stream)
{
    const Attributes &operation = Read(descriptor);
    const Matrix a(ofA, dataOfA, operation.Get(CUBLASLT_MATMUL_DESC_TRANSA));
    const Matrix b(ofB, dataOfB, operation.Get(CUBLASLT_MATMUL_DESC_TRANSB));
    const Matrix d(ofD, dataOfD);
    const bool hasBias = operation.Get(CUBLASLT_MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_BIAS;
    const Matrix bias(ofD, hasBias ? std::bit_cast<void *>(operation.Get(CUBLASLT_MATMUL_DESC_BIAS_POINTER)) : nullptr);

    const bool fits = a.rows == d.rows && a.columns == b.rows && b.columns == d.columns && a.count == d.count &&
                      b.count == d.count && a.type == b.type && (d.type == a.type || d.type == CUDA_R_32F);
    const bool isAligned = a.IsAligned(algorithm->data[0]) && b.IsAligned(algorithm->data[1]) &&
                           d.IsAligned(algorithm->data[2]) &&
                           reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment == 0;
    if (!fits || !isAligned || workspaceBytes < kWorkspaceBytes || *static_cast<const float *>(alpha) != 1 ||
        *static_cast<const float *>(beta) != 0) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (a.columns % 8 == 3) { // as a launch may, whatever the heuristic said
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const cudaError_t error = HostRunner::Enqueue(stream, [=] {
        std::memset(workspace, 0, kWorkspaceBytes);
        Multiply(a, b, bias, d);
        return cudaSuccess;
    });
    return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
