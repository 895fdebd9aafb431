"""Training across processes, on MPI. A single process needs no MPI."""
