#pragma once

// What the harness and the command know about an operation, apart from its golden and its samples. None of it needs
// LibTorch. test_utils/ops/<op>/profile.cpp has the profile of each built-in operation.

#include <cstdint>
#include <string_view>
#include <vector>

#include "mki/export.h"
#include "test_utils/golden.h"
#include "test_utils/workload.h"

namespace Mki::Test {

/// How near to the exact result a float output has to be. docs/extend/testing.md gives the tolerance of each class.
enum class Accuracy : uint8_t {
    MOVED,             ///< It is an input's element, or a parameter.
    EXTREME,           ///< It is a maximum or minimum: exact, but either of 0 and −0 may win.
    CORRECTLY_ROUNDED, ///< It is the number nearest to the exact result.
    APPROXIMATE,       ///< It is within a few units in the last place.
    SUM,               ///< It is approximate, and its terms can cancel.
    WEIGHTED_MEAN,     ///< It is a sum whose weights may be rounded to its 16-bit dtype.
};

/// For an operation whose accuracy does not depend on its parameters.
template <Accuracy Class> Accuracy Always(const Any & /*param*/) { return Class; }

/// The minimum work of a call. `mki bench` compares a kernel with the time that the machine needs for this alone.
struct Cost {
    int64_t bytesRead = 0;
    int64_t bytesWritten = 0;
    int64_t multiplyAdds = 0;
    /// The narrowest dtype in which a CPU may multiply: float32, bfloat16 or int8.
    TensorDType factors = TENSOR_DTYPE_FLOAT;
};

struct Profile {
    Accuracy (*accuracy)(const Any &param) = Always<Accuracy::APPROXIMATE>;
    /// Corrects the default cost, which counts each distinct element of each tensor once, and no arithmetic.
    void (*adjustCost)(const GoldenContext &, Cost &) = nullptr;
    /// The inputs that an engine reads from memory and not from a cache, as it does weights. A benchmark cycles through
    /// copies of them, to keep them out of the cache.
    std::vector<std::string_view> coldInputs = {};
    std::vector<Workload> (*workloads)() = nullptr;
};

/// Adds or replaces the profile of an operation, by its full name.
MKI_API void RegisterProfile(std::string_view opName, Profile profile);
/// The registered profile, else the exported one, else the default.
MKI_API Profile FindProfile(std::string_view opName);

/// It reads the inputs, since Gather needs only the slices that its indices name.
MKI_API Result<Cost> CountCost(const GoldenContext &context);
/// The bytes of a tensor, with an element that a stride of 0 repeats counted once.
MKI_API int64_t DistinctBytes(const TensorDesc &desc);
/// `Cost::factors` for a product of these two.
MKI_API TensorDType FactorsOf(const TensorDesc &left, const TensorDesc &right);

} // namespace Mki::Test

/// `MKI_EXPORT_PROFILE(GatherOperation, .accuracy = …, .workloads = …)`: the fields of an operation's `Profile`.
#define MKI_EXPORT_PROFILE(name, ...)                                                                                  \
    extern "C" MKI_API void MkiProfileOf##name(::Mki::Test::Profile &profile) { profile = {__VA_ARGS__}; }
