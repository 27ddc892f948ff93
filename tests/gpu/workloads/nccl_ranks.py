"""nccl_ranks.py FOLDER: three ranks share one GPU, and run each of NCCL's collectives on a MiB for each rank.

NCCL refuses two ranks on a GPU of one host, so each gives it another host's name, and they talk over the loopback.
"""

import os
import subprocess
import sys

import torch
import torch.distributed as dist

RANKS, FLOATS = 3, 1 << 18

if "RANK" not in os.environ:
    shared = {**os.environ, "WORLD_SIZE": str(RANKS), "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    ranks = [
        subprocess.Popen([sys.executable, *sys.argv], env={**shared, "RANK": str(rank), "NCCL_HOSTID": f"host{rank}"})
        for rank in range(RANKS)
    ]
    sys.exit(any([rank.wait() for rank in ranks]))

rank = int(os.environ["RANK"])
torch.cuda.set_device(0)
store = f"file://{sys.argv[1]}/store-{os.getppid()}"
dist.init_process_group("nccl", store, rank=rank, world_size=RANKS, device_id=torch.device("cuda:0"))
pair = dist.new_group([0, 1])
share, other = torch.ones(2, FLOATS, device="cuda")
whole, shuffled = torch.ones(2, RANKS * FLOATS, device="cuda")
captured = torch.ones(5 * FLOATS, device="cuda")
dist.all_reduce(share)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    dist.all_reduce(captured)
for _ in range(6):
    dist.all_reduce(share)
    dist.all_gather_into_tensor(whole, share)
    dist.reduce_scatter_tensor(share, whole)
    dist.all_to_all_single(shuffled, whole)
    dist.broadcast(share, 0)
    ring = [dist.P2POp(dist.isend, share, (rank + 1) % RANKS), dist.P2POp(dist.irecv, other, (rank - 1) % RANKS)]
    for request in dist.batch_isend_irecv(ring):
        request.wait()
    if rank < 2:
        dist.all_gather_into_tensor(whole[: 2 * FLOATS], share, group=pair)
    graph.replay()
    torch.cuda.synchronize()
del graph
dist.destroy_process_group()
