#pragma once

// A tensor of a case: its descriptor, and where its elements come from.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "asdops/params/pack_weight.h"
#include "mki/export.h"
#include "mki/memory.h"
#include "mki/scalar.h"
#include "mki/tensor.h"

namespace Mki {

struct DataSource {
    std::vector<Scalar> values = {};
};

/// Flat indices that get another value.
using Exceptions = std::vector<std::pair<int64_t, Scalar>>;

struct FillSource {
    Scalar value = 0;
    Exceptions set = {};
};

/// Uniform, and inclusive for integers.
struct RandomSource {
    Scalar low = -1;
    Scalar high = 1;
    Exceptions set = {};
};

struct FileSource {
    std::filesystem::path path;
    std::string key = {}; ///< The tensor of a .safetensors or .gguf file.
};

/// Without a source, floats are random in [-1, 1].
using TensorSource = std::variant<std::monostate, DataSource, FillSource, RandomSource, FileSource>;

struct MKI_API TensorSpec {
    TensorDesc desc = {}; ///< The default stands for an absent optional input.
    TensorSource source = {};
    int64_t offset = 0;                                   ///< Of the first element in the storage.
    std::optional<AsdOps::OpParam::PackWeight> pack = {}; ///< Applied to the tensor that the rest describes.
    /// The imported weight of which the rest describes the stored rows. Without a source it is random.
    std::optional<TensorDesc> imported = {};

    /// For a valid descriptor with a format of ImportWeight.
    static TensorSpec OfImported(const TensorDesc &weight);

    /// What the call gets: `desc`, once it is packed.
    TensorDesc CallDesc() const;
    /// Whether the source describes flat storage, of which the tensor is a view.
    bool IsView() const { return !desc.strides.empty() || offset != 0; }
    /// Whether it has elements and nothing says what they are.
    bool LacksSource() const;
};

/// A host tensor with the memory that it views.
struct OwnedTensor {
    Buffer storage;
    Tensor tensor = {};
};

/// The bits of `value` as an element of `dtype`, in the low bytes. Floats round; an integer must be exact.
MKI_API Result<uint64_t> ElementBits(const Scalar &value, TensorDType dtype);

/// Checks the descriptor and that the source fits it, and counts the elements of the storage.
/// Of a file it reads the header alone.
MKI_API Result<int64_t> CountStorage(const TensorSpec &spec);

/// Allocates the storage, sets it and packs it. Random elements depend on `seed`, `stream` and their index, on every
/// machine.
MKI_API Result<OwnedTensor> Materialize(const TensorSpec &spec, uint64_t seed = 0, uint64_t stream = 0);

} // namespace Mki
