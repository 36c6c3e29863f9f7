"""This process's rank under torchrun or MPI."""

import os

# Set by torchrun and by MPI, which `accelerate launch` starts.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
)
_LOCAL_RANKS = (
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
)


def local_rank() -> int:
    """The rank on this machine, which selects the GPU."""
    return next((int(os.environ[name]) for name in _LOCAL_RANKS if name in os.environ), rank_and_world_size()[0])


def rank_and_world_size() -> tuple[int, int]:
    """(0, 1) without a launcher."""
    for rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1
