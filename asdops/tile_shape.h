#pragma once

#include <utility>

#include "mki/export.h"
#include "mki/tensor.h"

namespace Mki {

/// The tile that a thread's recordings ask for. A `Program` reads it as it records each node, and applies it if the
/// node's first output has the tile's rank. Running a program, or calling an operation, never reads it.
class MKI_API TileShape {
public:
    /// Returns the calling thread's setting.
    static TileShape &Current();

    /// Extents over an output's axes, each 1 or more. They need not divide the output's, and may exceed them.
    void SetVecTile(Dims tile) { vecTile_ = std::move(tile); }
    const Dims &GetVecTile() const { return vecTile_; }
    /// Leaves the work split to the kernels again.
    void Reset() { vecTile_.clear(); }

private:
    Dims vecTile_;
};

} // namespace Mki
