"""The sets of workloads: the main table, a wider one, and one drawn at random."""

import math
import random
from collections.abc import Callable

from .base import MAX, SUM, Workload
from .custom import DISTANCES, FILTERS, KERNELS, SEMIRINGS, Filter, KernelSum, Pairwise
from .products import Contraction, DenseLayer, Reduction, Transpose, matmul
from .programs import Attention, Norm, Separable, Softmax
from .windows import Conv, Depthwise, Pool

TABLE: list[Workload] = [
    matmul(1024, 1024, 1024),
    matmul(128, 768, 3072),
    matmul(257, 383, 511),
    matmul(512, 512, 512, "f64"),
    matmul(512, 512, 512, "i8"),
    Contraction("mk,k->m", (2048, 2048)),
    Conv(56, 64, 3, 64),
    Contraction("bmk,bkn->bmn", (1024, 16, 16, 16)),
    Depthwise(112, 32, 3),
    Depthwise(28, 96, 5, stride=2, dilation=2),
    Pool(55, 64, 3, MAX, stride=2),
    Pool(56, 64, 3, SUM),
    Transpose((1024, 1024)),
    DenseLayer(1024, 32, 512),
    Contraction("aebf,dfce->abcd", (24,) * 6),
    Contraction("dca,bd->abc", (96, 96, 96, 24)),
    Pairwise("min_plus", 512, 512, 512),
    Pairwise("l1_distance", 512, 256, 512),
    KernelSum("gauss_sum", 2048, 2048),
    Filter("dilate", 512, 7),
    Softmax(512, 1024),
    Norm(512, 768),
    Attention(12, 128, 64),
    Separable(56, 64, 32),
]

WIDE: list[Workload] = [
    # Tiny, skinny and odd products.
    matmul(16, 16, 16),
    matmul(67, 61, 71),
    matmul(4, 1024, 1024),
    matmul(4096, 256, 10),
    matmul(24, 8192, 24),
    matmul(1000, 8, 1000),
    matmul(301, 203, 157, "f64"),
    matmul(256, 384, 320, "i16"),
    Contraction("mk,nk->mn", (384, 512, 384)),
    Contraction("mk,k->m", (20000, 50)),
    Contraction("bmk,bkn->bmn", (8192, 4, 4, 4)),
    Contraction("bmk,bkn->bmn", (500, 13, 7, 19)),
    Contraction("abk,kc->acb", (64, 50, 40, 30)),
    Contraction("bik,bk->bi", (512, 32, 48)),
    # ResNet.
    Conv(112, 3, 7, 64, stride=2),
    Conv(56, 256, 1, 64),
    Conv(28, 64, 3, 128, stride=2),
    Conv(14, 256, 3, 256),
    Conv(7, 512, 3, 512),
    Conv(28, 128, 3, 128, nchw=True),
    Pool(55, 64, 3, MAX, stride=2, nchw=True),
    Pool(1, 2048, 7, SUM),
    # MobileNet.
    Conv(112, 3, 3, 32, stride=2, nchw=True),
    Conv(14, 96, 1, 576),
    Depthwise(56, 96, 3, stride=2),
    Depthwise(14, 576, 3),
    Depthwise(7, 960, 5),
    Depthwise(56, 144, 3, nchw=True),
    Separable(112, 32, 16),
    Separable(14, 384, 96),
    # A transformer.
    matmul(128, 3072, 768),
    Contraction("k,kn->n", (768, 3072)),
    Contraction("qhd,khd->hqk", (128, 12, 64, 128)),
    Transpose((128, 12, 64), (1, 0, 2)),
    DenseLayer(197, 384, 1536),
    Softmax(8, 50257),
    Softmax(2364, 197, one_op=True),
    Norm(197, 768, centred=True),
    Norm(32, 4096),
    Attention(8, 512, 64),
    Attention(6, 197, 32),
    # Few channels, and movement of data.
    Depthwise(224, 3, 5),
    Pool(128, 3, 2, MAX, stride=2),
    Transpose((1001, 777)),
    Transpose((224, 224, 3), (2, 0, 1)),
    Reduction(SUM, (1000, 1000), 1),
    Reduction(MAX, (1000, 1000), 0),
    Reduction(SUM, (2, 1000000), 1),
    Softmax(16384, 10),
    # Other bodies.
    Pairwise("min_plus", 97, 101, 103),
    Pairwise("max_times", 300, 200, 250),
    Pairwise("max_min", 256, 256, 256),
    Pairwise("l1_distance", 1000, 3, 1000),
    Pairwise("chebyshev", 400, 100, 300),
    Pairwise("intersection", 16, 512, 2000),
    KernelSum("laplace_sum", 10, 100000),
    KernelSum("tanh_sum", 1500, 700),
    Filter("erode", 1000, 3),
    Filter("template_match", 241, 16),
]


class Draw(random.Random):
    def size(self, low: int, high: int) -> int:
        """Uniform in the logarithm. Half of the sizes past 16 are multiples of 8, as in real models."""
        size = round(math.exp(self.uniform(math.log(low), math.log(high))))
        return size // 8 * 8 if size > 16 and self.coin() else size

    def sizes(self, count: int, low: int, high: int) -> tuple[int, ...]:
        return tuple(self.size(low, high) for _ in range(count))

    def coin(self, chance: float = 0.5) -> bool:
        return self.random() < chance

    def step(self) -> int:
        return self.choice([1, 1, 2])

    def contraction(self) -> Contraction:
        left, right = self.choice([("abk", "kc"), ("abkl", "klc"), ("abk", "kcd"), ("abkl", "klcd")])
        free = sorted(set(left) ^ set(right))
        a, b, out = ("".join(self.sample(list(term), len(term))) for term in (left, right, free))
        loops = len(set(left + right))
        side = round(3e7 ** (1 / loops))
        return Contraction(f"{a},{b}->{out}", self.sizes(loops, side // 2, side * 3 // 2))

    def transpose(self) -> Transpose:
        if self.coin():
            return Transpose(self.sizes(2, 300, 1500))
        return Transpose(self.sizes(3, 30, 160), self.choice([(2, 0, 1), (0, 2, 1), (2, 1, 0), (1, 2, 0)]))


def families(d: Draw) -> list[Callable[[], Workload]]:
    """Twenty draws, in the proportions of the main table."""

    def product(*elements: str) -> Workload:
        return Contraction("mk,kn->mn", d.sizes(3, 48, 900), d.choice(elements))

    def depthwise() -> Workload:
        shape = d.size(14, 112), d.size(16, 192), d.choice([3, 5])
        return Depthwise(*shape, stride=d.step(), dilation=d.step(), nchw=d.coin(0.25))

    def pool() -> Workload:
        shape = d.size(14, 112), d.size(16, 128), d.choice([2, 3])
        return Pool(*shape, d.choice([MAX, SUM]), stride=d.step(), nchw=d.coin(0.25))

    def conv() -> Workload:
        shape = d.size(14, 64), d.size(16, 128), d.choice([1, 3, 3, 5]), d.size(16, 128)
        return Conv(*shape, stride=d.step(), nchw=d.coin(0.25))

    return [
        lambda: product("f32"),
        lambda: Contraction(d.choice(["mk,kn->mn", "mk,nk->mn"]), d.sizes(3, 16, 1500)),
        lambda: product("f64", "i8"),
        lambda: Contraction(d.choice(["mk,k->m", "k,kn->n"]), d.sizes(2, 300, 3000)),
        conv,
        lambda: Contraction("bmk,bkn->bmn", (d.size(100, 2000), *d.sizes(3, 6, 32))),
        depthwise,
        depthwise,
        pool,
        d.transpose,
        lambda: DenseLayer(d.size(200, 2000), d.size(8, 64), d.size(64, 768)),
        d.contraction,
        lambda: Pairwise(d.choice(SEMIRINGS), *d.sizes(3, 100, 500)),
        lambda: Pairwise(d.choice(DISTANCES), d.size(100, 800), d.size(16, 256), d.size(100, 800)),
        lambda: KernelSum(d.choice(KERNELS), *d.sizes(2, 500, 3000)),
        lambda: Filter(d.choice(FILTERS), d.size(200, 800), d.choice([3, 5, 7, 9])),
        lambda: Softmax(d.size(100, 2000), d.size(100, 2000)),
        lambda: Norm(d.size(100, 2000), d.size(256, 2048), d.coin()),
        lambda: Attention(d.size(4, 16), d.size(48, 256), d.choice([32, 48, 64, 80])),
        lambda: Separable(d.size(14, 112), d.size(24, 128), d.size(16, 96)),
    ]


def suite(name: str, seed: int) -> list[Workload]:
    if name == "random":
        return [draw() for draw in families(Draw(seed))]
    return {"table": TABLE, "wide": WIDE}[name]
