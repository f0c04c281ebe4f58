// Replaces malloc and its relatives.
#include "tests/core/allocation_counter.h"

#include <atomic>
#include <cerrno>

namespace {
std::atomic<int64_t> allocations = 0;
} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): glibc's
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) noexcept { return ++allocations, __libc_calloc(count, bytes); }
void *realloc(void *memory, size_t bytes) noexcept { return ++allocations, __libc_realloc(memory, bytes); }
void *memalign(size_t alignment, size_t bytes) noexcept { return ++allocations, __libc_memalign(alignment, bytes); }
void *aligned_alloc(size_t alignment, size_t bytes) noexcept { return memalign(alignment, bytes); }
int posix_memalign(void **memory, size_t alignment, size_t bytes) noexcept
{
    *memory = memalign(alignment, bytes);
    return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace Mki {

std::optional<int64_t> AllocationsOf(FunctionRef<Status()> work)
{
    const int64_t before = allocations;
    return work().Ok() ? std::optional(allocations - before) : std::nullopt;
}

} // namespace Mki
