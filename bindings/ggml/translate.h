#pragma once

// What each of ggml's nodes means in our operations. A translation fails for a meaning that we lack; whether the shapes
// and dtypes suit is left to the operations.

#include <ggml.h>

#include "bindings/ggml/calls.h"

namespace Mki::Ggml {

/// Adds the calls of one node.
Status Translate(const ggml_tensor *node, Calls &calls);
/// Adds those of every node that is to be computed, with each norm joined to the weight that follows it.
Status TranslateGraph(const ggml_cgraph &graph, Calls &calls);

// products.cpp
Status TranslateMulMat(const ggml_tensor *node, Calls &calls);
Status TranslateMulMatId(const ggml_tensor *node, Calls &calls);

// attention.cpp
Status TranslateFlashAttention(const ggml_tensor *node, Calls &calls);
Status TranslateRope(const ggml_tensor *node, Calls &calls);
Status TranslateSetRows(const ggml_tensor *node, Calls &calls);

// rows.cpp
Status TranslateArithmetic(const ggml_tensor *node, Calls &calls);
Status TranslateScale(const ggml_tensor *node, Calls &calls);
Status TranslateUnary(const ggml_tensor *node, Calls &calls);
Status TranslateGlu(const ggml_tensor *node, Calls &calls);
Status TranslateCopy(const ggml_tensor *node, Calls &calls);
Status TranslateGetRows(const ggml_tensor *node, Calls &calls);
/// `product` is null, or the node that multiplies the norm by a row of weights and takes its place.
Status TranslateNorm(const ggml_tensor *node, const ggml_tensor *product, Calls &calls);

} // namespace Mki::Ggml
