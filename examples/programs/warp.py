"""Swirls an image. One op finds where each pixel comes from, and interpolates the image there."""

import numpy as np

from rlinalg.dsl import *


def bilinear(image, y, x):
    """The image at a place between its pixels: the four around it, weighted by how near they are."""
    top, left = UnaryFn.floor(y), UnaryFn.floor(x)
    row, column = TypeFn.cast_signed(I32, top), TypeFn.cast_signed(I32, left)
    return sum(
        height * width * image[row + down, column + right, D.c]
        for down, height in enumerate([1 - (y - top), y - top])
        for right, width in enumerate([1 - (x - left), x - left])
    )


@linalg_structured_op
def swirl(
    image=TensorDef(T, S.H, S.W, S.C, pad="edge"),
    angle=ScalarDef(T),
    radius=ScalarDef(T),
    O=TensorDef(T, S.H, S.W, S.C, output=True),
):
    """Turns the middle of an image by an angle, which fades away beyond the radius."""
    middle_y, middle_x = (S.H - 1) / 2, (S.W - 1) / 2
    y, x = D.y - middle_y, D.x - middle_x
    turn = angle * UnaryFn.exp(-(x**2 + y**2) / radius**2)
    sin, cos = UnaryFn.sin(turn), UnaryFn.cos(turn)
    O[D.y, D.x, D.c] = bilinear(image, middle_y + y * cos - x * sin, middle_x + x * cos + y * sin)


def draw(image):
    """Lines of text, with a character for the brightness of each pixel in every other row."""
    return ["".join(" .:-=+*#%@"[round(9 * pixel.mean())] for pixel in row) for row in image[::2]]


if __name__ == "__main__":
    image = np.zeros((40, 40, 3), np.float32)
    image[17:23, :] = image[:, 17:23] = 1
    for before, after in zip(draw(image), draw(swirl(image, angle=2.5, radius=12))):
        print(before, "  ", after)
