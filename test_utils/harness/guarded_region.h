#pragma once

// Internal: the memory of one tensor, or of the scratch, in a guarded run.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "mki/stream.h"
#include "test_utils/host_tensor.h"

namespace Mki::Test {

/// Each pattern, repeated, is a NaN in the float dtypes of 16 bits or more, and is not a valid bool. The patterns
/// differ, so that copying one region's guard into another's is detected.
enum class Poison : uint16_t { INPUT = 0x7FF3, OUTPUT = 0x7FF5, SCRATCH = 0x7FF7 };

/// Device memory between two guards, with a copy of all of it on the host. On the CPU, the two are the same memory.
class GuardedRegion {
public:
    struct Spec {
        size_t bytes = 0;
        size_t misalignment = 0;
        Poison poison = Poison::OUTPUT;
        const void *contents = nullptr; ///< In host memory, and borrowed. Null for poison.
        bool isExactSize = false;       ///< No guards, so that a sanitizer sees the first byte past the end.
    };

    static Result<GuardedRegion> Create(const Spec &spec, Stream &stream);

    std::byte *DeviceData() const { return (device_.Data() != nullptr ? device_.Data() : image_->Data()) + start_; }
    /// Starts copying the device's bytes to the image, which the other members read.
    Status Download(Stream &stream) const;
    HostTensor HostView(const TensorDesc &desc) const { return {{desc, image_->Data() + start_, spec_.bytes}, image_}; }

    Status CheckGuards() const;
    /// Whether all but the elements of `written` are as they started. An absent descriptor has no elements.
    Status CheckUnchangedOutside(const TensorDesc &written) const;

private:
    Spec spec_;
    size_t start_ = 0;
    std::shared_ptr<const Buffer> image_;
    Buffer device_;
};

} // namespace Mki::Test
