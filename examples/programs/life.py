"""Conway's Game of Life, on a board whose opposite edges are joined. A cell is a boolean, or 0 or 1."""

import numpy as np

from rlinalg.dsl import *

AROUND = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


@linalg_structured_op
def life(board=TensorDef(T, S.H, S.W, pad="wrap"), after=TensorDef(T, S.H, S.W, output=True)):
    """The next generation. A cell lives if it has three live neighbours, or if it has two and lives now."""
    neighbours = sum(board[D.y + down, D.x + right] for down, right in AROUND)
    after[D.y, D.x] = (neighbours == 3) | ((neighbours == 2) & (board[D.y, D.x] == 1))


if __name__ == "__main__":
    board = np.zeros((8, 8), np.uint8)
    board[1:4, 1:4] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    history = [board]
    for _ in range(32):
        history.append(life(history[-1]))

    print("A glider, at every eighth generation. It leaves by one corner and comes back by the other.")
    for rows in zip(*history[::8]):
        print("    ".join(" ".join(".#"[cell] for cell in row) for row in rows))
