#pragma once

#include <c10/util/ArrayRef.h>

#include "mki/tensor.h"

/// Borrows `dims`.
inline c10::IntArrayRef ToIntArrayRef(const Mki::Dims &dims) { return {dims.data(), dims.size()}; }
