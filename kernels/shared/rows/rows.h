#pragma once

// Operations that reduce each row a few times and then rewrite it. They differ only in their formula: the families,
// the tiling and the kernels that walk the tensors are these. A formula is written on cpu/rows-inl.h and cuda/rows.cuh.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/rows/row_geometry.h"
#include "mki/kernel_table.h"

namespace AsdOps::Rows {

/// The shape of a row operation's call, and what its formula needs.
struct RowCall {
    RowDescs descs = {};
    size_t firstAxis = 0; ///< A row spans the axes from this one to `lastAxis` - 1.
    size_t lastAxis = 0;
    int64_t cost = 1;                ///< As `Fn::Function::kCost`.
    int32_t reductions = 1;          ///< The most that a row can need.
    bool keepsFloats = false;        ///< On a CPU, the formula wants room for a float per element.
    const Mki::Dims *tile = nullptr; ///< The one that the call asks for, if any.

    /// Describes the rows of x and y that start on `axis`, which is valid. They span that axis alone, or also all later
    /// ones.
    static RowCall Along(const Mki::LaunchParam &launch, int64_t axis, bool spansLaterAxes);
};

/// Like `ResolveAxis`, but a tensor of rank 0 is one row.
Mki::Result<size_t> ResolveRowAxis(int64_t axis, size_t rank);

/// The families are in order of preference. The batch decides only between families that give the same bits, or for
/// `ACROSS`.
enum class RowFamily : uint8_t {
    ACROSS, ///< Rows along an outer axis. Neighbouring lanes or GPU threads take neighbouring rows.
    SHORT,  ///< The same on a CPU, for rows that would leave much of a vector empty.
    SPLIT,  ///< Several CPU threads or GPU blocks share one long row.
    WHOLE,  ///< A CPU thread keeps a row in its cache, or a GPU block keeps it in registers.
};

struct CpuRowTiling {
    /// Sums are taken over pieces of this many elements and merged in pairs, whichever threads take them.
    static constexpr int64_t kPieceLength = 2048;
    /// The partial results of a piece take at most this many bytes.
    static constexpr int64_t kPartialBytes = 128;
    /// The rows of an interleaved tile are padded to a multiple of this, which every vector divides.
    static constexpr int64_t kLaneGroup = 16;

    WorkSplit split = {};   ///< Tasks divide the rows, or the pieces of each if `sharesRows`.
    int64_t tileRows = 0;   ///< How many rows are staged at a time.
    int64_t tileBytes = 0;  ///< A task's scratch starts with a tile for each pair of operands that is staged,
    int64_t floatsAt = 0;   ///< then has the formula's floats, and with `sharesRows`
    int64_t partialsAt = 0; ///< the partial results.
    int64_t taskBytes = 0;
    uint8_t staged = 0;       ///< A bit for each operand that is copied to or from a tile.
    bool interleaves = false; ///< A tile holds the first elements of its rows, then the second ones, and so on.
    bool sharesRows = false;
    bool prefetches = false; ///< L2 has room for the next row too.
    bool nonTemporalStores = false;
};
MKI_FIELDS(CpuRowTiling, split, tileRows, tileBytes, floatsAt, partialsAt, taskBytes, staged, interleaves, sharesRows,
           prefetches, nonTemporalStores);

struct GpuRowTiling {
    static constexpr int kHeldPackets = 4; ///< What a thread can keep in registers.
    static constexpr int kMaxBlock = 512;

    LaunchShape launch = {};
    int32_t teamThreads = 0; ///< This many threads share a piece: a power of two within a warp, or the whole block.
    int32_t launches = 0;    ///< With several pieces, there is one for each reduction and one that writes.
    int64_t pieces = 0;      ///< This is for one row.
    int64_t pieceLength = 0;
    bool fitsRegisters = false; ///< Pieces are few enough whole packets. A launch must also find them aligned.
};
MKI_FIELDS(GpuRowTiling, launch, teamThreads, launches, pieces, pieceLength, fitsRegisters);

struct RowTiling {
    RowGeometry rows = {};
    CpuRowTiling cpu = {};
    GpuRowTiling gpu = {};
};
MKI_FIELDS(RowTiling, rows, cpu, gpu);

/// The memory of a launch, null for an absent operand.
struct RowOperands {
    std::byte *data[kRowOperands] = {};

    void Set(RowOperand operand, const std::byte *first) { data[operand] = const_cast<std::byte *>(first); }
};

Mki::Verdict CheckRows(const RowCall &call, RowFamily family, const Mki::Target &target);
void TileRows(const RowCall &call, RowFamily family, const Mki::Target &target, Mki::KernelInfo &info);

inline Mki::Verdict AcceptAnyCall(const Mki::LaunchParam &) { return Mki::Verdict::Accept(); }

/// The families of a row operation, whose calls `Describe` reads. `Check` refuses the calls that it cannot describe.
template <RowCall (*Describe)(const Mki::LaunchParam &),
          Mki::Verdict (*Check)(const Mki::LaunchParam &) = AcceptAnyCall>
class RowFamilies {
public:
    /// For each float dtype, adds kernel entries such as `<stem>F16Kernel` and `<stem>F16SplitKernel`.
    static void AddEntries(std::vector<Mki::KernelRow> &entries, std::string_view stem, int64_t variant,
                           Mki::KernelFunction cpu, Mki::KernelFunction cuda)
    {
        for (const Mki::TensorDType dtype : Mki::kFloatDtypes) {
            const Mki::Signature signature = {.inputs = {dtype}, .variant = variant};
            const std::string name = Mki::StrCat(stem, Mki::KernelSuffix(dtype));
            entries.push_back({name + "AcrossKernel", &kAcross, signature, cpu, cuda});
            entries.push_back({name + "ShortKernel", &kShort, signature, cpu, nullptr});
            entries.push_back({name + "SplitKernel", &kSplit, signature, cpu, cuda});
            entries.push_back({name + "Kernel", &kWhole, signature, cpu, cuda});
        }
    }

private:
    static constexpr Mki::Promises kOfAnyRows = {Mki::Promise::STRIDED, Mki::Promise::BATCH_INVARIANT};

    template <RowFamily Kind> static constexpr Mki::KernelFamily Make(std::string_view name, Mki::Promises more)
    {
        const auto check = [](const Mki::LaunchParam &launch) {
            const Mki::Verdict ofCall = Check(launch);
            return ofCall.Accepted() ? CheckRows(Describe(launch), Kind, launch.GetTarget()) : ofCall;
        };
        const auto tile = [](const Mki::LaunchParam &launch, Mki::KernelInfo &info) {
            TileRows(Describe(launch), Kind, launch.GetTarget(), info);
            return Mki::Status();
        };
        return Mki::Family<RowTiling>(name, check, tile, {Mki::kOwnPromises, Mki::Promise::IN_PLACE, more});
    }

    static constexpr Mki::KernelFamily kAcross = Make<RowFamily::ACROSS>("across", {});
    static constexpr Mki::KernelFamily kShort = Make<RowFamily::SHORT>("short", kOfAnyRows);
    static constexpr Mki::KernelFamily kSplit = Make<RowFamily::SPLIT>("split", kOfAnyRows);
    static constexpr Mki::KernelFamily kWhole = Make<RowFamily::WHOLE>("whole", kOfAnyRows);
};

} // namespace AsdOps::Rows
