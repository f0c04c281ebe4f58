#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "mki/export.h"
#include "mki/fields.h"
#include "mki/utils/SVector/SVector.h"

namespace Mki {

/// What a tiling function decides: the host tiling buffer, and the scratch that a launch needs.
class MKI_API KernelInfo {
public:
    /// A tiling of up to this size is stored inline. A larger one makes planning allocate.
    static constexpr size_t kInlineTilingBytes = 1280;

    /// Sizes the host tiling buffer and zeroes it. `NewTiling` does this by itself.
    void AllocTilingHost(size_t bytes);
    const std::byte *GetTilingHostAddr() const { return reinterpret_cast<const std::byte *>(words_.data()); }
    size_t GetTilingSize() const { return tilingSize_; }

    /// Puts a default `Tiling` in the buffer, for the tiling function to fill.
    template <HasFields Tiling> Tiling &NewTiling()
    {
        static_assert(std::is_trivially_copyable_v<Tiling> && alignof(Tiling) <= alignof(Word));
        AllocTilingHost(sizeof(Tiling));
        list_ = [](const KernelInfo &info, std::vector<NamedValue> &values) {
            ListValues(info.GetTiling<Tiling>(), "", values);
        };
        return *new (words_.data()) Tiling;
    }

    /// Unchecked: `Tiling` is the struct of the kernel's family.
    template <HasFields Tiling> const Tiling &GetTiling() const
    {
        return *std::launder(reinterpret_cast<const Tiling *>(words_.data()));
    }

    /// The tiling's fields by name; nothing before a tiling function has run.
    std::vector<NamedValue> TilingValues() const;

    void SetScratchBytes(size_t bytes) { scratchBytes_ = bytes; }
    size_t GetScratchBytes() const { return scratchBytes_; }

    /// A tiling function that follows `LaunchParam::GetTile` reports here the tile that it used, on the axes of output
    /// 0.
    void SetTile(const Dims &used) { tile_ = used; }
    /// Empty if no tile was asked for, or the kernel took none.
    const Dims &GetTile() const { return tile_; }
    /// Optional: a literal that says why the tile is not the one that was asked for.
    void SetTileNote(const char *note) { tileNote_ = note; }
    const char *GetTileNote() const { return tileNote_; }

    /// What `KernelFamily::prepare` built. It lives as long as the plan, and launches on several threads share it.
    /// `bytes` is about what it keeps alive, if that is more than a few KiB, and counts against a plan cache's limit.
    void SetState(std::shared_ptr<const void> state, size_t bytes = 0)
    {
        state_ = std::move(state);
        stateBytes_ = bytes;
    }
    size_t GetStateBytes() const { return stateBytes_; }
    /// Unchecked, and null if there is none.
    template <class State> const State *GetState() const { return static_cast<const State *>(state_.get()); }

private:
    struct Word {
        alignas(8) std::byte bytes[8];
    };

    size_t tilingSize_ = 0;
    size_t scratchBytes_ = 0;
    size_t stateBytes_ = 0;
    void (*list_)(const KernelInfo &, std::vector<NamedValue> &) = nullptr;
    std::shared_ptr<const void> state_;
    const char *tileNote_ = nullptr;
    Dims tile_;
    SVector<Word, kInlineTilingBytes / sizeof(Word)> words_;
};

} // namespace Mki
