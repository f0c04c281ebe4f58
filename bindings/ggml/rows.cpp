// The nodes between products: norms, activations, arithmetic and copies.
#include <ggml-impl.h>

#include <utility>

#include "asdops/params/activation.h"
#include "asdops/params/copy.h"
#include "asdops/params/elewise.h"
#include "asdops/params/gather.h"
#include "asdops/params/norm.h"
#include "bindings/ggml/tensors.h"
#include "bindings/ggml/translate.h"

namespace Mki::Ggml {
namespace {

using AsdOps::OpParam::Activation;
using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::Norm;

enum GluParam : uint8_t { IS_SWAPPED = 1, ALPHA, LIMIT };

// One call, whose inputs are the node's first sources.
Status AddDirectly(std::string_view operation, const Any &param, const ggml_tensor *node, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(const Tensor a, ViewOf(node->src[0]));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node));
    if (node->src[1] == nullptr) {
        calls.Add(operation, param, {a}, {y});
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const Tensor b, ViewOf(node->src[1]));
    calls.Add(operation, param, {a, b}, {y});
    return {};
}

Result<Activation> GatedFunctionOf(const ggml_tensor *node)
{
    switch (ggml_get_glu_op(node)) {
    case GGML_GLU_OP_SWIGLU: return Activation{Activation::ACTIVATION_SWIGLU};
    case GGML_GLU_OP_GEGLU: return Activation{Activation::ACTIVATION_GEGLU};
    case GGML_GLU_OP_GEGLU_ERF: return Activation{Activation::ACTIVATION_GEGLU_ERF};
    case GGML_GLU_OP_SWIGLU_OAI:
        return Activation{Activation::ACTIVATION_SWIGLU, ggml_get_op_params_f32(node, ALPHA),
                          ggml_get_op_params_f32(node, LIMIT), 1};
    default: return Fail(ErrorCode::UNSUPPORTED, "it has no translation");
    }
}

} // namespace

Status TranslateArithmetic(const ggml_tensor *node, Calls &calls)
{
    const Elewise param = {node->op == GGML_OP_ADD   ? Elewise::ELEWISE_ADD
                           : node->op == GGML_OP_SUB ? Elewise::ELEWISE_SUB
                           : node->op == GGML_OP_MUL ? Elewise::ELEWISE_MUL
                                                     : Elewise::ELEWISE_DIV};
    return AddDirectly("ElewiseOperation", param, node, calls);
}

Status TranslateScale(const ggml_tensor *node, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(const Tensor x, ViewOf(node->src[0]));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node));
    const std::vector numbers = {ggml_get_op_params_f32(node, 0), ggml_get_op_params_f32(node, 1)};
    MKI_ASSIGN_OR_RETURN(const Tensor scaleAndBias, calls.Constant(numbers, {2}));
    calls.Add("ElewiseOperation", Elewise{Elewise::ELEWISE_MUL}, {x, scaleAndBias.Select(0, 0)}, {y});
    if (numbers[1] != 0) {
        calls.Add("ElewiseOperation", Elewise{Elewise::ELEWISE_ADD}, {y, scaleAndBias.Select(0, 1)}, {y});
    }
    return {};
}

Status TranslateUnary(const ggml_tensor *node, Calls &calls)
{
    const auto activate = [&](Activation::ActivationType type) {
        return AddDirectly("ActivationOperation", Activation{type}, node, calls);
    };
    switch (ggml_get_unary_op(node)) {
    case GGML_UNARY_OP_RELU: return activate(Activation::ACTIVATION_RELU);
    case GGML_UNARY_OP_SIGMOID: return activate(Activation::ACTIVATION_SIGMOID);
    case GGML_UNARY_OP_SILU: return activate(Activation::ACTIVATION_SILU);
    case GGML_UNARY_OP_GELU: return activate(Activation::ACTIVATION_GELU_TANH);
    case GGML_UNARY_OP_GELU_ERF: return activate(Activation::ACTIVATION_GELU);
    case GGML_UNARY_OP_SOFTPLUS: return activate(Activation::ACTIVATION_SOFTPLUS);
    case GGML_UNARY_OP_TANH: return AddDirectly("ElewiseOperation", Elewise{Elewise::ELEWISE_TANH}, node, calls);
    default: return Fail(ErrorCode::UNSUPPORTED, "it has no translation");
    }
}

Status TranslateGlu(const ggml_tensor *node, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(const Activation param, GatedFunctionOf(node));
    if (node->src[1] != nullptr) {
        return AddDirectly("ActivationOperation", param, node, calls);
    }
    MKI_ASSIGN_OR_RETURN(const Tensor both, ViewOf(node->src[0]));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node));
    const int64_t half = node->ne[0];
    const int64_t gate = ggml_get_op_params_i32(node, IS_SWAPPED) != 0 ? half : 0;
    calls.Add("ActivationOperation", param, {both.Narrow(3, gate, half), both.Narrow(3, half - gate, half)}, {y});
    return {};
}

Status TranslateNorm(const ggml_tensor *node, const ggml_tensor *product, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(const Tensor x, ViewOf(node->src[0]));
    MKI_ASSIGN_OR_RETURN(const Tensor weight, OptionalViewOf(product != nullptr ? product->src[1] : nullptr, 1));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(product != nullptr ? product : node));
    const Norm param = {node->op == GGML_OP_NORM ? Norm::LAYER_NORM : Norm::RMS_NORM, ggml_get_op_params_f32(node, 0)};
    calls.Add("NormOperation", param, {x, weight}, {y});
    return {};
}

// The two may differ in shape, and are then paired in row-major order. The one without gaps takes the other's shape.
Status TranslateCopy(const ggml_tensor *node, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(Tensor x, ViewOf(node->src[0]));
    MKI_ASSIGN_OR_RETURN(Tensor y, ViewOf(node));
    auto [reshaped, other] = y.desc.IsContiguous() ? std::tie(y.desc, x.desc) : std::tie(x.desc, y.desc);
    if (reshaped.IsContiguous()) {
        reshaped = {.dtype = reshaped.dtype, .dims = other.dims};
    }
    if (node->data != nullptr && node->data == node->src[0]->data) {
        return {}; // they are the same view
    }
    if (x.desc.dtype == y.desc.dtype) {
        calls.Add("CopyOperation", AsdOps::OpParam::Copy(), {x}, {y});
    } else {
        calls.Add("ElewiseOperation", Elewise{Elewise::ELEWISE_CAST, y.desc.dtype}, {x}, {y});
    }
    return {};
}

Status TranslateGetRows(const ggml_tensor *node, Calls &calls)
{
    MKI_ASSIGN_OR_RETURN(const Tensor table, ViewOf(node->src[0], 2));
    MKI_ASSIGN_OR_RETURN(const Tensor rows, ViewOf(node->src[1], 1));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node, 2));
    calls.Add("GatherOperation", AsdOps::OpParam::Gather(), {table, rows}, {y});
    return {};
}

} // namespace Mki::Ggml
