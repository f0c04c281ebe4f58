// What a float32 AllReduce costs beyond MPI's own. Run it as `mpiexec -n 2 collective_overhead`.
#include <mpi.h>

#include <cstdio>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/all_reduce.h"
#include "mki/communicator.h"
#include "tools/bench/timing.h"

namespace {

using namespace Mki;
using namespace Mki::Tools;

Status Compare(Communicator &world, int count)
{
    const std::vector<float> x(count, 1);
    std::vector<float> y(count);
    const AsdOps::OpParam::AllReduce param = {world.Size()};
    LaunchParam launch;
    launch.SetParam(param);
    launch.AddInTensor(ViewOf(x, {count}));
    launch.AddOutTensor(ViewOf(y, {count}));
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation("AllReduce"));
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, operation->Plan(launch));
    Context context({.communicator = &world});

    const auto direct = [&] {
        MPI_Allreduce(x.data(), y.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        return Status();
    };
    const auto planned = [&] { return kernel->Run(launch, {.communicator = &world}); };
    const auto byName = [&] { return context.Run("AllReduce", param, launch.GetInTensors(), launch.GetOutTensors()); };
    Stream stream;
    const Batch rivals[] = {Repeating(stream, direct), Repeating(stream, planned), Repeating(stream, byName)};
    MKI_ASSIGN_OR_RETURN(const std::vector<Samples> samples, TimeInTurns(rivals, 1, &world));
    if (world.Rank() == 0) {
        const double mpi = Median(samples[0]);
        std::printf("%9d %10.2f %10.2f %10.2f\n", count, mpi, mpi * MedianRatio(samples[1], samples[0]),
                    mpi * MedianRatio(samples[2], samples[0]));
    }
    return {};
}

Status CompareAll()
{
    MKI_ASSIGN_OR_RETURN(Communicator world, Communicator::WrapMpi(MPI_COMM_WORLD));
    if (world.Rank() == 0) {
        std::puts(" elements     MPI µs planned µs by name µs");
    }
    for (const int count : {1, 576, 4096, 128 * 576, 1 << 20, 1 << 24}) {
        MKI_RETURN_IF_ERROR(Compare(world, count));
    }
    return {};
}

} // namespace

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (const Status status = CompareAll(); !status.Ok()) {
        std::fprintf(stderr, "%s\n", status.ToString().c_str());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
