// Measures what the machine can do, on all of OpenMP's threads.
// Prints the f32 FLOP/s of multiply-adds, then bytes/s of reading 2^n bytes for each n in FIRST..LAST.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

// Enough independent sums to hide the latency of an operation, and few enough to stay in registers.
enum { CHAINS = 12, STREAMS = 8, STEPS = 1 << 19, TRIALS = 12, HUGE_PAGE = 2 << 20 };
static volatile float opaque = 1;

static double multiply_add(const vector *unused, size_t count) {
  (void)unused, (void)count;
  vector sums[CHAINS], factor = {0}, term = {0};
  factor += opaque / 2, term += opaque;
  for (int c = 0; c < CHAINS; c++) sums[c] = term * (float)c;
  for (int step = 0; step < STEPS; step++)
    for (int c = 0; c < CHAINS; c++) sums[c] = sums[c] * factor + term;
  for (int c = 0; c < CHAINS; c++) opaque = fminf(opaque, sums[c][c % 4]);
  return 2.0 * STEPS * CHAINS * (VECTOR_BYTES / sizeof(float));
}

static double read_all(const vector *data, size_t count) {
  size_t passes = 1 + (16 << 20) / (count * VECTOR_BYTES);
  vector sums[STREAMS] = {0};
  for (size_t pass = 0; pass < passes; pass++)
    for (size_t i = 0; i + STREAMS <= count; i += STREAMS)
      for (int s = 0; s < STREAMS; s++) sums[s] += data[i + s];
  for (int s = 0; s < STREAMS; s++) opaque = fminf(opaque, sums[s][s % 4]);
  return (double)passes * count * VECTOR_BYTES;
}

// Each thread works on its own share of `bytes`.
static double best_rate(double (*work)(const vector *, size_t), size_t bytes) {
  size_t share = bytes / omp_get_max_threads() / VECTOR_BYTES;
  vector *data = aligned_alloc(HUGE_PAGE, bytes + HUGE_PAGE);
  if (!data) exit(1);
  madvise(data, bytes + HUGE_PAGE, MADV_HUGEPAGE);
  memset(data, 0x3f, bytes);
  double best = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    double done = 0, start = omp_get_wtime();
#pragma omp parallel reduction(+ : done)
    done += work(data + share * omp_get_thread_num(), share);
    best = fmax(best, done / (omp_get_wtime() - start));
  }
  free(data);
  return best;
}

int main(void) {
  printf("%g\n", best_rate(multiply_add, 64));
  for (int n = FIRST; n <= LAST; n++) printf("%g\n", best_rate(read_all, (size_t)1 << n));
}
