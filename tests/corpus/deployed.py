"""Workloads at the sizes that people deploy, recorded as record.py records the corpus.

python deployed.py OUT [NAME...]
"""

import record
from tvm import topi
from tvm.s_tir import dlight
from tvm.s_tir.meta_schedule.testing import te_workload
from workloads import GPU, Workload, by_dlight, by_tuner, matmul, tensor


def matmul_4096() -> Workload:
    return by_dlight(matmul(4096, 4096, 4096, "float16", "float32", transposed=True), dlight.gpu.Matmul())


def resnet_convolution() -> Workload:
    """The 3x3 convolution of ResNet's first stage, on a batch of 32."""
    return by_tuner(te_workload.conv2d_nhwc(32, 56, 56, 64, 64, 3, 1, 1), GPU, seed=4)


def softmax_50000() -> Workload:
    logits = tensor((2048, 50000), "A")
    return by_dlight([logits, topi.nn.softmax(logits)], dlight.gpu.GeneralReduction())


DEPLOYED = {make.__name__: make for make in (matmul_4096, resnet_convolution, softmax_50000)}

if __name__ == "__main__":
    record.main(DEPLOYED)
