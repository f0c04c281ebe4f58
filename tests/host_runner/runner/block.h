#pragma once

// The emulated GPU. Blocks run one at a time, and a warp runs as far ahead of the others as its barriers allow, so a
// missing barrier gives a wrong result instead of a lucky one.

#include <vector_types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "mki/utils/function_ref.h"

// Of the running thread.
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

namespace Mki::HostRunner {

inline constexpr int kWarpSize = 32;
inline constexpr int kMaxBlockSize = 1024;
/// What unwritten memory holds: NaN in every float type, and -1.
inline constexpr int kPoisonByte = 0xFF;

/// The order of blocks, and of the threads of even blocks. Odd blocks take the other.
enum class Order : uint8_t { FORWARD, BACKWARD };

/// Calls `thread` for each thread of a valid launch. Returns the first misuse of a barrier or warp function, if any.
std::string RunGrid(unsigned grid, unsigned block, size_t sharedBytes, Order order, FunctionRef<void()> thread);

// What follows is for the running thread.

void *SharedMemory();

/// Waits for the block at the barrier on that source line, and returns how many threads voted true.
int MeetBlock(bool vote, int line);

enum class WarpFunction : uint8_t { SYNC, SHUFFLE, BALLOT, MATCH, TOGETHER };

/// Waits for the lanes of `mask`. SHUFFLE returns the value of `sourceLane`; BALLOT the lanes whose value is not zero;
/// MATCH those whose value is the same as this one.
uint64_t MeetWarp(WarpFunction function, uint32_t mask, uint64_t value, int sourceLane = 0);

/// Does the work of an instruction that a whole warp issues, given the `operands` of each lane.
using WarpInstruction = void (*)(const std::array<void *, kWarpSize> &operands);
/// Waits for all 32 lanes, and runs the instruction once.
void RunTogether(WarpInstruction instruction, void *operands);

/// Fails the launch, as a GPU does for a misaligned address.
void Trap(std::string_view reason);

} // namespace Mki::HostRunner
