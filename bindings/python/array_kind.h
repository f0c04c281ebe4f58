#pragma once

#include <cstdint>
#include <optional>

#include "bindings/common/dlpack.h"
#include "bindings/python/errors.h"

namespace Mki::Python {

/// As `Library` in `mki._libraries`.
enum class Library : uint8_t { OTHER, NUMPY, TORCH, NUMBER };

/// A `cudaStream_t`.
using StreamHandle = void *;

/// An array's memory, for as long as `keeper` and the array live.
struct ArrayView {
    DLTensor tensor = {}; // NOLINT(bugprone-invalid-enum-default-initialization)
    bool isWritable = true;
    nb::object keeper = {};
};

/// A new array, and its first element.
struct NewArray {
    nb::object array;
    void *data = nullptr;
};

/// How to reach the memory of one Python type's arrays, and how to make more of them.
class ArrayKind {
public:
    /// Raises a TypeError for what is neither an array nor a number.
    static ArrayKind Of(nb::handle value);

    Library GetLibrary() const { return library_; }
    Device DeviceOf(nb::handle array) const;
    /// Where the library queues its work, if it says; otherwise CUDA's default stream.
    StreamHandle CurrentStream(const Device &device) const;

    /// On a GPU, the array's library orders its pending work before what is later queued on `stream`.
    /// Without one, that is `CurrentStream`.
    ArrayView View(nb::handle array, std::optional<StreamHandle> stream) const;
    /// A row-major array. Its `array` is null if the library cannot make one for use on `stream`.
    NewArray Allocate(const TensorDesc &desc, const Device &device, StreamHandle stream) const;

private:
    bool CanExchange(const Device &device, StreamHandle stream) const;
    ArrayView ViewOfOther(nb::handle array, std::optional<StreamHandle> stream) const;
    ArrayView ViewByExchange(nb::handle array) const;
    NewArray AllocateByExchange(const TensorDesc &desc, const Device &device) const;

    Library library_ = Library::NUMPY;            // the kind of a call that has no array
    const DLPackExchangeAPI *exchange_ = nullptr; // DLPack's table of C functions, which spares calls to Python
};

} // namespace Mki::Python
