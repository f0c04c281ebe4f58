#include "tests/host_runner/runner/block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "mki/utils/text.h"
#include "tests/host_runner/runner/async_copies.h"
#include "tests/host_runner/runner/fiber.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace Mki::HostRunner {
namespace {

// A thread, once it has had to wait.
struct Lane {
    std::unique_ptr<Fiber> fiber;
    WarpFunction function = WarpFunction::SYNC;
    uint32_t mask = 0;
    int sourceLane = 0;
    uint64_t value = 0;
    uint64_t result = 0;
    WarpInstruction instruction = nullptr;
};

// A lane is in one of these sets, or is running, or has exited.
struct Warp {
    uint32_t unstarted = 0;
    uint32_t ready = 0;
    uint32_t inWarpFunction = 0;
    uint32_t atBarrier = 0;
    std::array<Lane, kWarpSize> lanes;
};

uint32_t Bit(int lane) { return 1U << lane; }

template <class Visit> void ForEachLane(uint32_t lanes, const Visit &visit)
{
    for (; lanes != 0; lanes &= lanes - 1) {
        visit(std::countr_zero(lanes));
    }
}

class Scheduler {
public:
    /// Never destroyed, like the GPU that it stands for.
    static Scheduler &Get()
    {
        static auto *const kScheduler = new Scheduler;
        return *kScheduler;
    }

    /// Returns the fault, if there is one.
    std::string RunBlock(bool isForward, const FunctionRef<void()> &thread)
    {
        isForward_ = isForward;
        thread_ = &thread;
        const int threads = static_cast<int>(blockDim.x);
        const int warps = (threads + kWarpSize - 1) / kWarpSize;
        for (int i = 0; i < warps; ++i) {
            warps_[i].unstarted = ~0U >> std::max(0, (i + 1) * kWarpSize - threads);
        }
        do {
            arrived_ = 0;
            votes_ = 0;
            for (int i = 0; i < warps && fault_.empty(); ++i) {
                RunWarp(isForward ? i : warps - 1 - i);
            }
            if (arrived_ != 0 && arrived_ != threads) {
                Fault("only ", arrived_, " of ", threads, " threads reach the barrier on line ", barrierLine_);
            }
            barrierResult_ = votes_;
            for (int i = 0; i < warps; ++i) {
                warps_[i].ready = std::exchange(warps_[i].atBarrier, 0);
            }
        } while (arrived_ != 0 && fault_.empty());
        if (!fault_.empty()) {
            std::ranges::generate(warps_, [] { return Warp(); });
        }
        return std::exchange(fault_, {});
    }

    int MeetBlock(bool vote, int line)
    {
        if (arrived_++ != 0 && line != barrierLine_) {
            Fault("threads wait at different barriers, on lines ", barrierLine_, " and ", line);
        }
        barrierLine_ = line;
        votes_ += vote ? 1 : 0;
        Wait(warps_[warp_].atBarrier);
        return barrierResult_;
    }

    uint64_t MeetWarp(WarpFunction function, uint32_t mask, uint64_t value, int sourceLane)
    {
        if ((mask & Bit(lane_)) == 0) {
            Fault("thread ", threadIdx.x, " is not in the mask of its warp function");
        }
        Lane &lane = warps_[warp_].lanes[lane_];
        lane.function = function;
        lane.mask = mask;
        lane.sourceLane = sourceLane;
        lane.value = value;
        Wait(warps_[warp_].inWarpFunction);
        return lane.result;
    }

    void RunTogether(WarpInstruction instruction, void *operands)
    {
        warps_[warp_].lanes[lane_].instruction = instruction;
        MeetWarp(WarpFunction::TOGETHER, ~0U, std::bit_cast<uint64_t>(operands), 0);
    }

    template <class... Parts> void Fault(const Parts &...parts)
    {
        if (fault_.empty()) {
            fault_ = StrCat("in block ", blockIdx.x, ", ", parts...);
        }
    }

private:
    void TakeNextLane(uint32_t &lanes)
    {
        lane_ = isForward_ ? std::countr_zero(lanes) : kWarpSize - 1 - std::countl_zero(lanes);
        lanes &= ~Bit(lane_);
        threadIdx = {static_cast<unsigned>(warp_ * kWarpSize + lane_), 0, 0};
    }

    // One fiber goes from lane to lane until one of them waits, so a kernel that never waits hardly switches.
    static void StartLanes()
    {
        Scheduler &self = Get();
        while (self.warps_[self.warp_].unstarted != 0) {
            self.TakeNextLane(self.warps_[self.warp_].unstarted);
            (*self.thread_)();
        }
    }

    void Wait(uint32_t &waiting)
    {
        waiting |= Bit(lane_);
        Lane &lane = warps_[warp_].lanes[lane_];
        lane.fiber = std::move(running_);
        lane.fiber->Suspend();
    }

    // Until every lane has exited or is at a barrier.
    void RunWarp(int index)
    {
        warp_ = index;
        Warp &warp = warps_[index];
        while (fault_.empty() && (warp.unstarted | warp.ready | warp.inWarpFunction) != 0) {
            if (warp.unstarted != 0) {
                Resume(IdleFiber());
            } else if (warp.ready != 0) {
                TakeNextLane(warp.ready);
                Resume(std::move(warp.lanes[lane_].fiber));
            } else if (!FinishWarpFunction(warp)) {
                Fault("the lanes of warp ", index, " diverge: not all that a mask names reach the same warp function");
            }
        }
    }

    std::unique_ptr<Fiber> IdleFiber()
    {
        if (idle_.empty()) {
            return std::make_unique<Fiber>(&StartLanes);
        }
        std::unique_ptr<Fiber> fiber = std::move(idle_.back());
        idle_.pop_back();
        return fiber;
    }

    void Resume(std::unique_ptr<Fiber> fiber)
    {
        running_ = std::move(fiber);
        running_->Resume();
        if (running_ != nullptr) {
            idle_.push_back(std::move(running_));
        }
    }

    // Releases one group whose lanes have all arrived or exited, if there is one.
    bool FinishWarpFunction(Warp &warp)
    {
        for (uint32_t rest = warp.inWarpFunction; rest != 0; rest &= rest - 1) {
            const Lane &first = warp.lanes[std::countr_zero(rest)];
            const uint32_t group = first.mask & warp.inWarpFunction;
            if (first.function == WarpFunction::TOGETHER) {
                return FinishInstruction(warp);
            }
            bool agree = (first.mask & warp.atBarrier) == 0;
            uint32_t ballot = 0;
            ForEachLane(group, [&](int i) {
                const Lane &lane = warp.lanes[i];
                agree = agree && lane.function == first.function && lane.mask == first.mask;
                ballot |= lane.value != 0 ? Bit(i) : 0;
            });
            if (agree) {
                ForEachLane(group, [&](int i) {
                    Lane &lane = warp.lanes[i];
                    lane.result = lane.function == WarpFunction::BALLOT ? ballot : Exchange(warp, group, lane);
                });
                warp.inWarpFunction &= ~group;
                warp.ready |= group;
                return true;
            }
        }
        return false;
    }

    static bool FinishInstruction(Warp &warp)
    {
        const WarpInstruction instruction = warp.lanes[0].instruction;
        std::array<void *, kWarpSize> operands = {};
        for (int i = 0; i < kWarpSize; ++i) {
            const Lane &lane = warp.lanes[i];
            if (warp.inWarpFunction != ~0U || lane.function != WarpFunction::TOGETHER ||
                lane.instruction != instruction) {
                return false;
            }
            operands[i] = std::bit_cast<void *>(lane.value);
        }
        instruction(operands);
        warp.ready = std::exchange(warp.inWarpFunction, 0);
        return true;
    }

    uint64_t Exchange(const Warp &warp, uint32_t group, const Lane &lane)
    {
        if (lane.function == WarpFunction::SHUFFLE) {
            if ((lane.mask & ~group & Bit(lane.sourceLane)) != 0) {
                Fault("a shuffle in warp ", warp_, " reads lane ", lane.sourceLane, ", which has exited");
            }
            return (group & Bit(lane.sourceLane)) != 0 ? warp.lanes[lane.sourceLane].value : ~uint64_t{0};
        }
        uint32_t peers = 0;
        if (lane.function == WarpFunction::MATCH) {
            ForEachLane(group, [&](int i) { peers |= warp.lanes[i].value == lane.value ? Bit(i) : 0; });
        }
        return peers;
    }

    const FunctionRef<void()> *thread_ = nullptr;
    bool isForward_ = true;
    std::array<Warp, kMaxBlockSize / kWarpSize> warps_;
    int warp_ = 0;
    int lane_ = 0;
    std::unique_ptr<Fiber> running_;
    std::vector<std::unique_ptr<Fiber>> idle_;
    int arrived_ = 0;
    int votes_ = 0;
    int barrierLine_ = 0;
    int barrierResult_ = 0;
    std::string fault_;
};

std::mutex launchMutex;
void *sharedMemory = nullptr;

} // namespace

std::string RunGrid(unsigned grid, unsigned block, size_t sharedBytes, Order order, FunctionRef<void()> thread)
{
    const std::scoped_lock lock(launchMutex);
    // Exactly as large as was asked for, so that AddressSanitizer sees an overflow by one byte.
    const std::unique_ptr<void, void (*)(void *)> shared(sharedBytes != 0 ? std::malloc(sharedBytes) : nullptr,
                                                         &std::free);
    sharedMemory = shared.get();
    gridDim = dim3(grid);
    blockDim = dim3(block);
    const bool isForward = order == Order::FORWARD;
    std::string fault;
    for (unsigned i = 0; i < grid && fault.empty(); ++i) {
        blockIdx = {isForward ? i : grid - 1 - i, 0, 0};
        if (sharedBytes != 0) {
            std::memset(sharedMemory, kPoisonByte, sharedBytes);
        }
        ForgetCopies();
        fault = Scheduler::Get().RunBlock(isForward == (blockIdx.x % 2 == 0), thread);
    }
    return fault;
}

void *SharedMemory() { return sharedMemory; }

int MeetBlock(bool vote, int line) { return Scheduler::Get().MeetBlock(vote, line); }

uint64_t MeetWarp(WarpFunction function, uint32_t mask, uint64_t value, int sourceLane)
{
    return Scheduler::Get().MeetWarp(function, mask, value, sourceLane);
}

void RunTogether(WarpInstruction instruction, void *operands) { Scheduler::Get().RunTogether(instruction, operands); }

void Trap(std::string_view reason) { Scheduler::Get().Fault("thread ", threadIdx.x, " ", reason); }

} // namespace Mki::HostRunner
