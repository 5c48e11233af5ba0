// A real OpenMP program: `openmp SECONDS` computes for that long, on as many threads as the runtime gives it.

#include <chrono>
#include <string>

int main(int argc, char** argv) {
    const auto end =
        std::chrono::steady_clock::now() + std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 1);
#pragma omp parallel
    while (std::chrono::steady_clock::now() < end) {
    }
}
