"""The body of scripts/benchmark-pytorch."""
import argparse
import os
import statistics
import time

import models
import torch
import transformers

import copyproof
from copyproof.reports import size_text


def table(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def clocks():
    """Elapsed and CPU seconds. The latter include the copyproof command's."""
    spent = os.times()
    return time.perf_counter(), time.process_time() + spent.children_user + spent.children_system


def timed(function, *arguments):
    start = clocks()
    result = function(*arguments)
    return result, [now - then for now, then in zip(clocks(), start)]


def cell(found, less=()):
    count = len(found) - len(less)
    size = sum(each.bytes for each in found) - sum(each.bytes for each in less)
    return f"{count} ({size_text(size)})" if count else "0"


def copies():
    """`Freed` is what optimize took out. The last three columns are what explain says of its result."""
    table("Step", "Form", "Found", "Freed", "With a remedy", "Needed", "Unknown")
    steps = {"Llama decode": models.llama,
             "Llama decode, grouped heads": lambda: models.llama(cached_heads=2),
             "GPT-2": models.gpt2, "Mamba decode": models.mamba, "ResNet training": models.resnet_training,
             "AdamW": models.adamw_step}
    for name, make in steps.items():
        exported = make().export()
        forms = {"as written": exported, "functionalized": models.functionalized(exported)}
        if make is models.gpt2:
            forms["core ATen"] = exported.run_decompositions()
        for form, program in forms.items():
            found, left = (copyproof.explain(each).copies for each in (program, copyproof.optimize(program)))
            row(name, form, cell(found), cell(found, less=left),
                *(cell([each for each in left if each.outlook == outlook])
                  for outlook in ("removable with a remedy", "needed", "unknown")))


def decode():
    step = models.llama(layers=4, width=256, slots=16384)
    exported = step.export()
    program = models.functionalized(exported)
    modules = {"Functionalized": program.module(),
               "Functionalized, then `optimize`": copyproof.optimize(program),
               "As written": exported.module()}
    with torch.no_grad():  # In turns, so that other work on the machine falls on all alike.
        rounds = [[timed(module, *step.inputs)[1] for module in modules.values()] for _ in range(33)][2:]
    size = size_text(sum(each.nbytes for each in step.state))
    table(f"Decode step with {size} of cache, median of {len(rounds)}", "Elapsed", "CPU")
    for name, runs in zip(modules, zip(*rounds)):
        row(name, *(f"{1000 * statistics.median(clock):.1f} ms" for clock in zip(*runs)))


def explain():
    copyproof.explain(models.functionalized(models.llama().export()))  # Pays for the imports.
    step = models.llama(layers=32)
    table("Llama with 32 layers", "Nodes", "Copies", "Export", "CPU", "`explain`", "CPU")
    with torch.no_grad():
        exported, exporting = timed(torch.export.export, step.eager, step.inputs)
    program, more = timed(models.functionalized, exported)
    for form, each, making in (("As written", exported, exporting),
                               ("Functionalized", program, map(sum, zip(exporting, more)))):
        explanation, explaining = timed(copyproof.explain, each)
        row(form, f"{len(each.graph.nodes):,}", str(len(explanation.copies)),
            *(f"{seconds:.2f} s" for seconds in (*making, *explaining)))


def main():
    parts = {each.__name__: each for each in (copies, decode, explain)}
    parser = argparse.ArgumentParser(prog="scripts/benchmark-pytorch")
    parser.add_argument("parts", nargs="*", choices=list(parts), help="the tables to print; by default all")
    chosen = parser.parse_args().parts or parts
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()  # Or its advice lands within a table.
    print(f"PyTorch {torch.__version__}, one thread, load average {os.getloadavg()[0]:.1f}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
