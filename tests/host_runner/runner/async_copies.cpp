#include "tests/host_runner/runner/async_copies.h"

#include <cstdint>
#include <cstring>
#include <vector>

#include "tests/host_runner/runner/block.h"

namespace Mki::HostRunner {
namespace {

constexpr int kCopyBytes = 16;

struct Copy {
    void *to = nullptr;
    int64_t group = 0;
    std::byte data[kCopyBytes] = {};
};

struct ThreadCopies {
    std::vector<Copy> pending;
    int64_t committed = 0; // groups
};

// Never destroyed, like the GPU that it stands for.
ThreadCopies &CopiesOf(unsigned thread)
{
    static auto *const kThreads = new ThreadCopies[kMaxBlockSize];
    return kThreads[thread];
}

} // namespace

void StartCopy(void *shared, const void *from, int bytes)
{
    if ((reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(from)) % kCopyBytes != 0) {
        Trap("starts a copy with a misaligned address");
        return;
    }
    ThreadCopies &own = CopiesOf(threadIdx.x);
    Copy &copy = own.pending.emplace_back(shared, own.committed);
    if (bytes != 0) {
        std::memcpy(copy.data, from, bytes);
    }
    // Ordinary numbers in every float dtype. From NaN or huge ones, attention would recover by computing the tile
    // again.
    constexpr int kGarbage = 0x42;
    std::memset(shared, kGarbage, kCopyBytes);
}

void CommitCopies() { ++CopiesOf(threadIdx.x).committed; }

void WaitForCopies(int pending)
{
    ThreadCopies &own = CopiesOf(threadIdx.x);
    auto copy = own.pending.begin();
    for (; copy != own.pending.end() && copy->group < own.committed - pending; ++copy) {
        std::memcpy(copy->to, copy->data, kCopyBytes);
    }
    own.pending.erase(own.pending.begin(), copy);
}

void ForgetCopies()
{
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
        CopiesOf(thread).pending.clear();
    }
}

} // namespace Mki::HostRunner
