"""Prints the seconds that TVM takes to compile every workload, once they have been scheduled."""

import time

import tvm
from workloads import WORKLOADS

if __name__ == "__main__":
    workloads = [make() for make in WORKLOADS.values()]
    start = time.perf_counter()
    for work in workloads:
        with tvm.transform.PassContext(opt_level=3, config=work.config):
            tvm.tirx.build(work.scheduled, tvm.target.Target(work.target))
    print(time.perf_counter() - start)
