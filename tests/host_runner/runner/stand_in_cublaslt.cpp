// The functions of cuBLASLt that its rows call. They do by the definition what cublasLt.h describes, and refuse what it
// forbids.
#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "mki/utils/fp16/fp16_t.h"
#include "tests/host_runner/runner/runtime_api.h"

namespace {

using namespace Mki;

constexpr uint64_t kWorkspaceBytes = 1000;
constexpr uint64_t kWorkspaceAlignment = 256;

// Each attribute that we know has a word of its descriptor. Its value has this many bytes.
struct Attribute {
    int name;
    size_t bytes;
};
constexpr Attribute kOfLayout[] = {
    {CUBLASLT_MATRIX_LAYOUT_TYPE, 4},        {CUBLASLT_MATRIX_LAYOUT_ROWS, 8},
    {CUBLASLT_MATRIX_LAYOUT_COLS, 8},        {CUBLASLT_MATRIX_LAYOUT_LD, 8},
    {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 4}, {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 8}};
constexpr Attribute kOfOperation[] = {{CUBLASLT_MATMUL_DESC_TRANSA, 4},
                                      {CUBLASLT_MATMUL_DESC_TRANSB, 4},
                                      {CUBLASLT_MATMUL_DESC_EPILOGUE, 4},
                                      {CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8}};
constexpr Attribute kOfPreference[] = {
    {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 4}, {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 4},
    {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 4}, {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 4},
    {CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 8},   {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 4}};

template <size_t Count>
cublasStatus_t Set(uint64_t *words, const Attribute (&known)[Count], int name, const void *value, size_t bytes)
{
    const Attribute *attribute = std::ranges::find(known, name, &Attribute::name);
    if (attribute == std::end(known) || attribute->bytes != bytes) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    std::memcpy(&(words[attribute - known] = 0), value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

// It lies by columns. Its extents and steps are those after any transposition.
struct Matrix {
    Matrix(cublasLtMatrixLayout_t descriptor, const void *address, uint64_t operation = CUBLAS_OP_N)
        : data(static_cast<std::byte *>(const_cast<void *>(address)))
    {
        const uint64_t *words = descriptor->data;
        type = words[0];
        rows = words[1];
        columns = words[2];
        columnStep = words[3];
        count = words[4];
        batchStep = words[5];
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

} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): declared by NVIDIA
const char *cublasLtGetStatusString(cublasStatus_t) { return "the stand-in refuses the call"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t size, cublasComputeType_t sums,
                                               cudaDataType_t scales)
{
    *operation = {{CUBLAS_OP_N, CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT}};
    const bool isKnown = size == sizeof(*operation) && sums == CUBLAS_COMPUTE_32F && scales == CUDA_R_32F;
    return isKnown ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t size, cudaDataType type,
                                                 uint64_t rows, uint64_t columns, int64_t leading)
{
    *layout = {{type, rows, columns, static_cast<uint64_t>(leading), 1}};
    return size != sizeof(*layout) || std::cmp_less(leading, rows) ? CUBLAS_STATUS_INVALID_VALUE
                                                                   : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t wishes, size_t size)
{
    *wishes = {{256, 256, 256, 256}};
    return size == sizeof(*wishes) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes)
{
    return Set(operation->data, kOfOperation, attribute, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void *value,
                                                size_t bytes)
{
    return Set(layout->data, kOfLayout, attribute, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t wishes,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
                                                    size_t bytes)
{
    return Set(wishes->data, kOfPreference, attribute, value, bytes);
}

// The algorithm needs all the alignment that it is offered, and a workspace.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t wishes, int,
                                              cublasLtMatmulHeuristicResult_t *choice, int *found)
{
    const uint64_t *offered = wishes->data;
    choice->algo = {{offered[0], offered[1], std::max(offered[2], offered[3])}};
    choice->workspaceSize = kWorkspaceBytes;
    choice->state = CUBLAS_STATUS_SUCCESS;
    *found = offered[4] >= kWorkspaceBytes ? 1 : 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t descriptor, const void *alpha, const void *dataOfA,
                              cublasLtMatrixLayout_t ofA, const void *dataOfB, cublasLtMatrixLayout_t ofB,
                              const void *beta, const void *, cublasLtMatrixLayout_t, void *dataOfD,
                              cublasLtMatrixLayout_t ofD, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspaceBytes, cudaStream_t stream)
{
    const uint64_t *operation = descriptor->data;
    const Matrix a(ofA, dataOfA, operation[0]);
    const Matrix b(ofB, dataOfB, operation[1]);
    const Matrix d(ofD, dataOfD);
    const bool hasBias = operation[2] == CUBLASLT_EPILOGUE_BIAS;
    const Matrix bias(ofD, hasBias ? std::bit_cast<void *>(operation[3]) : nullptr);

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
