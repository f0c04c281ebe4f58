#pragma once

// A matrix that a checkpoint holds already quantised, in host memory and in the form that ImportWeight takes.

#include <array>
#include <memory>
#include <span>

#include "asdops/params/import_weight.h"
#include "examples/llm/ranks.h"
#include "mki/memory.h"

namespace Llm {

struct QuantisedMatrix {
    /// Along `axis` of a tensor, each `weights` rows or columns of the matrix take `elements`. With 0, one serves all.
    struct Spacing {
        size_t axis = 0;
        int64_t weights = 1;
        int64_t elements = 1;
    };
    struct Input {
        Mki::Tensor tensor = {};
        std::shared_ptr<Mki::Buffer> memory = {};
        Spacing rows = {0};
        Spacing columns = {1};

        static Mki::Result<Input> Allocate(const Mki::TensorDesc &desc);
    };

    AsdOps::OpParam::ImportWeight::Source source = {};
    int64_t rows = 0;
    int64_t columns = 0;
    std::array<Input, 3> inputs = {}; ///< The codes, scales and zeros.

    /// A view of some rows and columns, which must not split a group.
    Mki::Result<QuantisedMatrix> Cut(Range ofRows, Range ofColumns) const;
    bool CanJoin(const QuantisedMatrix &next) const;
    /// The rows of all, one after another, in tensors without gaps.
    static Mki::Result<QuantisedMatrix> Join(std::span<const QuantisedMatrix> parts);
};

} // namespace Llm
