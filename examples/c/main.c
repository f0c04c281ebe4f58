/* Plans a multiplication once, and runs it on two sets of numbers. With an installed mki:
 *
 *     export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
 *     cc -std=c11 main.c $(pkg-config --cflags --libs mki) -Wl,-rpath,PREFIX/lib
 */
#include <stdio.h>
#include <stdlib.h>

#include <mki.h>

static const DLDevice kCpu = {kDLCPU, 0};
static const DLDataType kFloat32 = {kDLFloat, 32, 1};

static void Check(MkiStatus status)
{
    if (status != MKI_OK) {
        fprintf(stderr, "error %d: %s\n", status, MkiGetLastError());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    float batches[2][6] = {{1, 2, 3, 4, 5, 6}, {6, 5, 4, 3, 2, 1}};
    float scale[] = {10, 100, 1000};
    DLTensor inputs[] = {
        {.device = kCpu, .dtype = kFloat32, .ndim = 2, .shape = (int64_t[]){2, 3}},
        {.device = kCpu, .dtype = kFloat32, .ndim = 1, .shape = (int64_t[]){3}, .data = scale},
    };

    MkiCall *call;
    MkiPlan *plan;
    Check(MkiCreateCall("ElewiseOperation", "{\"elewiseType\": \"mul\"}", &call));
    Check(MkiCreatePlan(call, inputs, 2, NULL, 0, &plan));
    MkiDestroyCall(call);

    DLTensor output;
    size_t bytes;
    Check(MkiGetOutput(plan, 0, &output, &bytes));
    float *y = output.data = malloc(bytes);

    MkiContext *context;
    Check(MkiCreateContext(kCpu, NULL, &context));
    for (int batch = 0; batch < 2; ++batch) {
        inputs[0].data = batches[batch];
        Check(MkiRun(context, plan, inputs, 2, &output, 1));
        printf("%g %g %g %g %g %g\n", y[0], y[1], y[2], y[3], y[4], y[5]);
    }

    /* A plan refuses other shapes, and says why. */
    inputs[0].shape[0] = 1;
    if (MkiRun(context, plan, inputs, 2, &output, 1) != MKI_OK) {
        printf("%s\n", MkiGetLastError());
    }

    free(y);
    MkiDestroyContext(context);
    MkiDestroyPlan(plan);
    return 0;
}
