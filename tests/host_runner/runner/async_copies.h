#pragma once

// The twin of `cp.async`. A copy poisons its target at once and arrives as late as it may, when its thread waits for
// it. So reading too early gives garbage, as does starting a copy into memory that another warp still reads.

namespace Mki::HostRunner {

/// Of 16 bytes, the first `bytes` from `from` and the rest zeros.
void StartCopy(void *shared, const void *from, int bytes);
void CommitCopies();
/// Completes the running thread's groups but for the newest `pending`.
void WaitForCopies(int pending);

/// For a new block.
void ForgetCopies();

} // namespace Mki::HostRunner
