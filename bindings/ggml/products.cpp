#include <ggml-impl.h>

#include "asdops/params/elewise.h"
#include "asdops/params/grouped_linear.h"
#include "asdops/params/linear.h"
#include "bindings/ggml/packing.h"
#include "bindings/ggml/tensors.h"
#include "bindings/ggml/translate.h"
#include "bindings/ggml/weight_buffer.h"

namespace Mki::Ggml {
namespace {

using AsdOps::OpParam::Elewise;

constexpr uint32_t kHintParam = 1;

// With an axis of experts. A matrix that the graph itself computes is packed on every run, if it is quantised.
Result<Tensor> WeightOf(const ggml_tensor *weight, Calls &calls)
{
    if (IsInWeightBuffer(weight)) {
        return PackedWeightOf(weight);
    }
    if (!ggml_is_quantized(weight->type)) {
        return ViewOf(weight, 3);
    }
    MKI_ASSIGN_OR_RETURN(const Packing packing, Packing::Of(weight));
    MKI_ASSIGN_OR_RETURN(Tensor packed, calls.Temporary(packing.packed));
    calls.Add(packing.operation, packing.param, {packing.Source(weight->data)}, {packed});
    return packed;
}

// ggml rounds x to the dtype of a bfloat16 weight. So do we, since that has instructions of its own.
Result<Tensor> RoundedLikeWeight(const Tensor &x, const ggml_tensor *node, Calls &calls)
{
    if (node->src[0]->type != GGML_TYPE_BF16 || x.desc.dtype != TENSOR_DTYPE_FLOAT ||
        ggml_prec_get_src(node, 1) == GGML_PREC_F32) {
        return x;
    }
    MKI_ASSIGN_OR_RETURN(Tensor rounded, calls.Temporary({.dtype = TENSOR_DTYPE_BF16, .dims = x.desc.dims}));
    calls.Add("ElewiseOperation", Elewise{Elewise::ELEWISE_CAST, TENSOR_DTYPE_BF16}, {x}, {rounded});
    return rounded;
}

} // namespace

Status TranslateMulMat(const ggml_tensor *node, Calls &calls)
{
    if (!ggml_is_matrix(node->src[0])) {
        return Fail(ErrorCode::UNSUPPORTED, "it has a batch of matrices");
    }
    if (ggml_get_op_params_i32(node, kHintParam) != GGML_HINT_NONE) {
        return Fail(ErrorCode::UNSUPPORTED, "its matrix has a transform that is quicker than a product");
    }
    MKI_ASSIGN_OR_RETURN(const Tensor weight, WeightOf(node->src[0], calls));
    MKI_ASSIGN_OR_RETURN(Tensor x, ViewOf(node->src[1]));
    MKI_ASSIGN_OR_RETURN(x, RoundedLikeWeight(x, node, calls));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node));
    calls.Add("LinearOperation", AsdOps::OpParam::Linear{y.desc.dtype}, {x, weight.Select(0, 0)}, {y});
    return {};
}

Status TranslateMulMatId(const ggml_tensor *node, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(const Tensor weight, WeightOf(node->src[0], calls));
    MKI_ASSIGN_OR_RETURN(Tensor x, ViewOf(node->src[1], 3));
    MKI_ASSIGN_OR_RETURN(x, RoundedLikeWeight(x.desc.dims[1] == 1 ? x.Select(1, 0) : x, node, calls));
    MKI_ASSIGN_OR_RETURN(const Tensor experts, ViewOf(node->src[2], 2));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node, 3));
    calls.Add("GroupedLinearOperation", AsdOps::OpParam::GroupedLinear{y.desc.dtype}, {x, weight, experts}, {y});
    return {};
}

} // namespace Mki::Ggml
