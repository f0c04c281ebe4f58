#include "bindings/ggml/translate.h"

#include <ggml-impl.h>

#include "bindings/ggml/tensors.h"

namespace Mki::Ggml {
namespace {

bool IsNormWithWeight(const ggml_cgraph &graph, int index)
{
    const ggml_tensor *norm = graph.nodes[index];
    if ((norm->op != GGML_OP_RMS_NORM && norm->op != GGML_OP_NORM) ||
        !ggml_can_fuse(&graph, index, {norm->op, GGML_OP_MUL})) {
        return false;
    }
    const ggml_tensor *product = graph.nodes[index + 1];
    const ggml_tensor *weight = product->src[1];
    // The graph's allocator may have given the product the memory of the norm's input.
    return product->src[0] == norm && weight != norm && ggml_is_vector(weight) && weight->ne[0] == norm->ne[0] &&
           weight->type == norm->type && AreSameOrApart(product, norm->src[0]) && product->data != weight->data;
}

} // namespace

Status Translate(const ggml_tensor *node, Calls &calls)
{
    calls.Begin(node);
    if (ggml_op_is_empty(node->op)) {
        return {};
    }
    for (const ggml_tensor *source : node->src) {
        if (source != nullptr && !AreSameOrApart(node, source)) {
            return Fail(ErrorCode::UNSUPPORTED, "its result overlaps an operand");
        }
    }
    switch (node->op) {
    case GGML_OP_MUL_MAT: return TranslateMulMat(node, calls);
    case GGML_OP_MUL_MAT_ID: return TranslateMulMatId(node, calls);
    case GGML_OP_FLASH_ATTN_EXT: return TranslateFlashAttention(node, calls);
    case GGML_OP_ROPE: return TranslateRope(node, calls);
    case GGML_OP_SET_ROWS: return TranslateSetRows(node, calls);
    case GGML_OP_GET_ROWS: return TranslateGetRows(node, calls);
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM: return TranslateNorm(node, nullptr, calls);
    case GGML_OP_ADD:
    case GGML_OP_SUB:
    case GGML_OP_MUL:
    case GGML_OP_DIV: return TranslateArithmetic(node, calls);
    case GGML_OP_SCALE: return TranslateScale(node, calls);
    case GGML_OP_UNARY: return TranslateUnary(node, calls);
    case GGML_OP_GLU: return TranslateGlu(node, calls);
    case GGML_OP_CPY:
    case GGML_OP_DUP:
    case GGML_OP_CONT: return TranslateCopy(node, calls);
    default: return Fail(ErrorCode::UNSUPPORTED, "it has no translation");
    }
}

Status TranslateGraph(const ggml_cgraph &graph, Calls &calls)
{
    for (int index = 0; index < graph.n_nodes; ++index) {
        const ggml_tensor *node = graph.nodes[index];
        if ((node->flags & GGML_TENSOR_FLAG_COMPUTE) == 0 || ggml_is_empty(node)) {
            continue;
        }
        calls.Begin(node);
        const Status status =
            IsNormWithWeight(graph, index) ? TranslateNorm(node, graph.nodes[++index], calls) : Translate(node, calls);
        if (!status.Ok()) {
            return status.At(StrCat(ggml_op_desc(node), " ", node->name));
        }
    }
    return {};
}

} // namespace Mki::Ggml
