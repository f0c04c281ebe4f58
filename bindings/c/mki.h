/* mki for C11, and for any language that calls C. docs/use/c-api.md is the manual.
 *
 * Describe a call, plan it once for its tensors' shapes, and run the plan on a context as often as you like.
 * A function that fails returns a status other than MKI_OK, leaves no handle, and sets the text of MkiGetLastError. */
#ifndef MKI_H_
#define MKI_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#include <dlpack/dlpack.h>

#ifdef __cplusplus
extern "C" {
#endif

/** It grows when functions are added. Those that exist never change. */
#define MKI_API_VERSION 2

typedef enum MkiStatus {
    MKI_OK = 0,
    MKI_INVALID_ARGUMENT = 1,   /**< A null pointer, or wrong shapes, dtypes, devices, parameters or buffers. */
    MKI_OUT_OF_RANGE = 2,       /**< An index in tensor data, or a scalar that its dtype cannot hold. */
    MKI_UNSUPPORTED = 3,        /**< A dtype that mki lacks, or a valid call that no kernel accepts. */
    MKI_NOT_FOUND = 4,          /**< An unknown name, or a missing file. */
    MKI_RESOURCE_EXHAUSTED = 5, /**< Memory, scratch or a stated limit. */
    MKI_DEVICE_ERROR = 6,       /**< An absent GPU, or a failure of its runtime. */
    MKI_INTERNAL_ERROR = 100,   /**< An exception, which only a plug-in should cause. */
} MkiStatus;

/** An operation with its parameters and wishes. Threads may share it while none changes it. */
typedef struct MkiCall MkiCall;
/** A kernel, planned for one call and one set of shapes. It never changes, so threads may share it. */
typedef struct MkiPlan MkiPlan;
/** A device, a stream and scratch memory. It serves one thread at a time. */
typedef struct MkiContext MkiContext;
/** A compiled program with its plans, arena and scratch. It serves the thread and the stream of its context. */
typedef struct MkiProgram MkiProgram;

/** A program's input, state or output, by the name that its JSON gives it. */
typedef struct MkiBinding {
    const char *name;
    DLTensor tensor;
} MkiBinding;

/** The MKI_API_VERSION of the library that is loaded. */
int32_t MkiGetApiVersion(void);
/** The library's release, as "major.minor.patch". */
const char *MkiGetVersion(void);
/** Why the last call that failed on this thread did. It is never null, and lasts until the next failure there. */
const char *MkiGetLastError(void);

/** Every operation with its inputs, parameters and kernels, as `mki ops --json` gives them. Free the text. */
MkiStatus MkiListOperations(char **json);
void MkiFreeText(char *text);
MkiStatus MkiLoadPlugin(const char *file);

/** `paramJson` is an object such as {"elewiseType": "mul"}. What it leaves out, or null, keeps the defaults. */
MkiStatus MkiCreateCall(const char *operation, const char *paramJson, MkiCall **call);
/** This and the other destructors accept null. */
void MkiDestroyCall(MkiCall *call);
/** Plans get that kernel, or fail. "" leaves the choice to the operation again. */
MkiStatus MkiPinKernel(MkiCall *call, const char *kernel);
/** Plans get only kernels that make this promise, such as "batchInvariant", and those required before. */
MkiStatus MkiRequirePromise(MkiCall *call, const char *promise);
/** The CPU threads of its plans. The default is OpenMP's count. */
MkiStatus MkiSetThreads(MkiCall *call, int32_t threads);
/** Asks for tiles with these extents, one for each axis of output 0. A rank of 0 leaves that to the kernel again. */
MkiStatus MkiSetTile(MkiCall *call, const int64_t *extents, size_t rank);

/** Plans for the dtypes, shapes, strides and device of the tensors, whose `data` it ignores.
 *
 * A tensor of all zeros is absent, and null `strides` mean row-major. Outputs that are absent, or all of them if
 * `outputCount` is 0, are inferred. The plan does not need the call afterwards. */
MkiStatus MkiCreatePlan(const MkiCall *call, const DLTensor *inputs, size_t inputCount, const DLTensor *outputs,
                        size_t outputCount, MkiPlan **plan);
void MkiDestroyPlan(MkiPlan *plan);
/** Which kernel such a plan would get and why, as `mki explain --json` gives it. Free the text.
 *
 * If no kernel would run the call, the JSON says why, and the status is still MKI_OK. `target` is null for the
 * tensors' device, or names one that need not be there, such as "h100". */
MkiStatus MkiExplain(const MkiCall *call, const DLTensor *inputs, size_t inputCount, const DLTensor *outputs,
                     size_t outputCount, const char *target, char **json);

/** The name lasts as long as the process. */
MkiStatus MkiGetKernelName(const MkiPlan *plan, const char **name);
MkiStatus MkiGetScratchBytes(const MkiPlan *plan, size_t *bytes);
MkiStatus MkiGetOutputCount(const MkiPlan *plan, size_t *count);
/** Describes an output: allocate `bytes`, and put them in `tensor->data`. Its shape and strides are the plan's.
 *
 * A packed weight has a dtype with the code kDLOpaqueHandle. Align it to 16 bytes, and pass it to Linear with that
 * dtype and shape. */
MkiStatus MkiGetOutput(const MkiPlan *plan, size_t index, DLTensor *tensor, size_t *bytes);

/** `stream` is a cudaStream_t that stays the caller's; null is CUDA's default stream, and right for the CPU. */
MkiStatus MkiCreateContext(DLDevice device, void *stream, MkiContext **context);
/** A context on the CPU whose collective operations use `communicator`, an MPI_Comm of MPICH or of a library with its
 * binary interface. That stays the caller's, and must outlive the context and its programs. */
MkiStatus MkiCreateMpiContext(int communicator, MkiContext **context);
void MkiDestroyContext(MkiContext *context);
/** Scratch grows on demand, except while a CUDA graph is being captured: reserve it first. */
MkiStatus MkiReserveScratch(MkiContext *context, size_t bytes);
/** Uses the caller's memory, aligned to 16 bytes, as scratch from now on. A run that needs more fails. */
MkiStatus MkiUseScratch(MkiContext *context, void *scratch, size_t bytes);

/** Runs a plan on tensors like those that it was made for. On a GPU it only queues the work. */
MkiStatus MkiRun(MkiContext *context, const MkiPlan *plan, const DLTensor *inputs, size_t inputCount,
                 const DLTensor *outputs, size_t outputCount);
/** Waits for the stream, and returns any error that a GPU kernel found in tensor data. */
MkiStatus MkiSynchronize(MkiContext *context);

/** Compiles a program from its JSON form, for the context's device, stream and communicator. It may outlive the
 * context. An input of rank 0 with "fill" or "data" is bound to that number. */
MkiStatus MkiCompileProgram(MkiContext *context, const char *json, MkiProgram **program);
void MkiDestroyProgram(MkiProgram *program);
/** Gives tensors their memory, which stays the caller's, for every run until they are bound again. */
MkiStatus MkiBindTensors(MkiProgram *program, const MkiBinding *bindings, size_t count);
/** Runs it with these tensors and the bound ones, whose shapes give the token count. On a GPU it only queues the
 * work, and MkiSynchronize on its context waits for that. */
MkiStatus MkiRunProgram(MkiProgram *program, const MkiBinding *bindings, size_t count);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
