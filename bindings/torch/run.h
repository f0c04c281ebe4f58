#pragma once

// Any operation on LibTorch's tensors: with no copy, on their device, and on PyTorch's current stream and threads.
// Failures are thrown as `c10::Error`.

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "mki/any.h"

namespace Mki::Torch {

/// Runs an operation into new contiguous tensors. An undefined tensor is an absent optional input. `device` is for a
/// call that has no input, and is the CPU by default.
///
///     at::Tensor product = Mki::Torch::Run("ElewiseOperation", Elewise{Elewise::ELEWISE_MUL}, {a, b})[0];
///
/// A packed output is a tensor of bytes that remembers its descriptor. Its copies and views do not.
/// There is no backward, so a tensor that requires grad is refused while grad mode is on.
std::vector<at::Tensor> Run(std::string_view opName, const Any &param, at::TensorList inputs,
                            std::optional<at::Device> device = {});

/// The same into the caller's tensors, which need the right dtypes and sizes. It bumps their version counters.
void RunInto(std::string_view opName, const Any &param, at::TensorList inputs, at::TensorList outputs);

/// Waits for the current stream of a GPU, and throws any error that our kernels found in tensor data there, such as an
/// index outside its table, or in a replayed CUDA graph. Otherwise a later call on that stream throws it.
void Synchronize(at::Device device);

/// How many of our kernels this binding has launched, on all threads.
uint64_t LaunchCount();

/// Our name for one of ATen's dtypes. It throws if we have none.
TensorDType DtypeOf(at::ScalarType dtype);

} // namespace Mki::Torch
