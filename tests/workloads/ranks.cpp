// A real MPI and OpenMP program. Each rank prints how many there are, its threads, and its CPUs.

#include <mpi.h>

#include <cstdio>
#include <fstream>
#include <string>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    std::ifstream status("/proc/self/status");
    std::string cpus;
    while (status >> cpus && cpus != "Cpus_allowed_list:") continue;
    status >> cpus;
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    ++threads;
    std::printf("%d of %d: %d threads on %s\n", rank, ranks, threads, cpus.c_str());
    MPI_Finalize();
}
