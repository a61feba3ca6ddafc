"""The PyTorch side of `cargo bench --bench kernels`.

Reads lines of `NAME LO HI` and answers each with the seconds that one call of `torch.special.NAME`
takes on f32 inputs drawn uniformly from [LO, HI). The arguments are the elements in a call, the
calls in a round, and the rounds, of which the fastest counts.
"""

import sys

import torch


def seconds_per_call(name: str, inputs: torch.Tensor, calls: int) -> float:
    function = getattr(torch.special, name)
    outputs = torch.empty_like(inputs)
    start = torch.cuda.Event(enable_timing=True)
    end = torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(calls):
        function(inputs, out=outputs)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / calls


def main() -> None:
    elements, calls, rounds = map(int, sys.argv[1:])
    torch.manual_seed(0)
    for line in sys.stdin:
        name, lo, hi = line.split()
        inputs = torch.empty(elements, device="cuda").uniform_(float(lo), float(hi))
        print(min(seconds_per_call(name, inputs, calls) for _ in range(rounds)))


if __name__ == "__main__":
    main()
