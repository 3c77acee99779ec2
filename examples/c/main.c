/* Finds the shortest paths between four towns, with kernels that were compiled ahead of time. */

#include <math.h>
#include <stdio.h>

#include "paths.h"

static void print(const char *title, const float *matrix, int64_t rows, int64_t columns) {
  puts(title);
  for (int64_t i = 0; i < rows * columns; ++i) printf("%g%c", matrix[i], (i + 1) % columns ? ' ' : '\n');
}

static int report(void) {
  fprintf(stderr, "%s\n", rlinalg_last_error());
  return 1;
}

int main(void) {
  float paths[] = {
      0,        3,        INFINITY, 20,
      INFINITY, 0,        4,        INFINITY,
      INFINITY, INFINITY, 0,        5,
      1,        INFINITY, INFINITY, 0,
  };

  /* Static shapes: the result goes to our own array, which may also be the argument. */
  for (int edges = 1; edges < 3; edges *= 2)
    if (extend_paths(paths, paths) != RLINALG_OK) return report();
  print("between towns:", paths, 4, 4);

  /* Dynamic shapes: we pass the sizes, and free the result. */
  const float from_depots[] = {2, 9, 9, 9, 9, 9, 1, 9};
  float *trips;
  int64_t shape[2];
  if (join_paths(from_depots, 2, 4, paths, 4, 4, &trips, shape) != RLINALG_OK) return report();
  print("from depots:", trips, shape[0], shape[1]);
  rlinalg_free(trips);

  /* Sizes that disagree give a status and a message. */
  if (join_paths(from_depots, 4, 2, paths, 4, 4, &trips, shape) == RLINALG_FAILED) puts(rlinalg_last_error());
  return 0;
}
