#pragma once

// The form in which case files and recordings store an imported weight, since its packed layout may change. It is uint8
// with one row for each of the weight's. A GGUF type has its blocks. Any other has, for each group, the bytes of its
// scale and then its zero point if it has one; after those comes one byte for each code. Codes and zero points of 8
// bits are unsigned, 128 above their source's.

#include "mki/export.h"
#include "mki/tensor.h"

namespace AsdOps::Quant {

/// The descriptor of that form, for a valid imported weight.
MKI_INTERNAL_API Mki::TensorDesc StoredDesc(const Mki::TensorDesc &packed);

// These take host memory. The stored rows have no gaps.
void StoreRows(const Mki::Tensor &packed, uint8_t *stored);
void LoadRows(const uint8_t *stored, const Mki::Tensor &packed);

/// Makes a weight of random bits one that a model could have: all finite, and of magnitudes near 1.
void TameRandomWeight(const Mki::Tensor &packed);

} // namespace AsdOps::Quant
