// Measures a core's `Speeds`, and prints each name with its value. NEAR_BYTES and FAR_BYTES are sizes that
// fit the second-level cache and only the last-level one.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int ints __attribute__((vector_size(VECTOR_BYTES)));

// The compiler must have the value in a register, and can assume nothing about it afterwards.
#if defined(__aarch64__)
#define OPAQUE(x) __asm__ volatile("" : "+w"(x))
#define RAISE(x, y) __asm__("fmaxnm %0.4s, %0.4s, %1.4s" : "+w"(x) : "w"(y))
#else
#define OPAQUE(x) __asm__ volatile("" : "+v"(x))
#if defined(__AVX__)
#define RAISE(x, y) __asm__("vmaxps %1, %0, %0" : "+v"(x) : "v"(y))
#else
#define RAISE(x, y) __asm__("maxps %1, %0" : "+v"(x) : "v"(y))
#endif
#endif

// CHAINS independent values hide the latency of an op, and still fit the registers.
enum { STEPS = 1 << 12, CHAINS = 12, TRIALS = 200, HUGE_PAGE = 2 << 20 };
static volatile floats *memory;

// Each loop gives how many things it did. This one does `step` to `chains` values `x` in turn.
#define LOOP(name, type, chains, step)                    \
  static double name(void) {                              \
    type one = (type){0} + 1, values[chains];             \
    OPAQUE(one);                                          \
    for (int c = 0; c < chains; c++) values[c] = one;     \
    for (int i = 0; i < STEPS; i++)                       \
      _Pragma("GCC unroll 16") for (int c = 0; c < CHAINS; c++) { \
        type x = values[c % chains];                      \
        step;                                             \
        OPAQUE(x);                                        \
        values[c % chains] = x;                           \
      }                                                   \
    return STEPS * CHAINS;                                \
  }

LOOP(multiply_adds, floats, CHAINS, x = x * one + one)
LOOP(simple_ops, ints, CHAINS, x += one)
LOOP(divisions, floats, CHAINS, x /= one)
LOOP(loads, floats, CHAINS, x = memory[c])
LOOP(stores, floats, 1, memory[c] = x)
LOOP(add_chain, floats, 1, x += one)
LOOP(multiply_chain, floats, 1, x *= one)
LOOP(multiply_add_chain, floats, 1, x = x * one + one)
LOOP(division_chain, floats, 1, x /= one)
LOOP(compare_chain, floats, 1, RAISE(x, one))
LOOP(simple_chain, ints, 1, x += one)

// A scalar addition takes one cycle on every core.
static double clock_ticks(void) {
  long x = 0, one = 1;
  __asm__ volatile("" : "+r"(one));
#pragma GCC unroll 16
  for (int i = 0; i < STEPS * CHAINS; i++) {
    x += one;
    __asm__ volatile("" : "+r"(x));
  }
  return STEPS * CHAINS;
}

#define SWEEP(name, bytes, step)                                                       \
  static double name(void) {                                                           \
    volatile floats *vectors = memory;                                                 \
    for (int pass = 0; pass < FAR_BYTES / bytes; pass++)                               \
      _Pragma("GCC unroll 8") for (int i = 0; i < bytes / VECTOR_BYTES; i++) step;     \
    return FAR_BYTES / bytes * bytes;                                                  \
  }

SWEEP(near_reads, NEAR_BYTES, (void)vectors[i])
SWEEP(far_reads, FAR_BYTES, (void)vectors[i])
SWEEP(far_writes, FAR_BYTES, vectors[i] = (floats){0} + 1)

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static double per_second(double (*loop)(void)) {
  double best = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    double start = now(), done = loop();
    best = fmax(best, done / (now() - start));
  }
  return best;
}

// The clock is read beside each loop, since its rate may change with the load.
static double per_cycle(double (*loop)(void)) { return per_second(loop) / per_second(clock_ticks); }

int main(void) {
  size_t bytes = (FAR_BYTES / HUGE_PAGE + 1) * HUGE_PAGE;
  void *pages = aligned_alloc(HUGE_PAGE, bytes);
  if (!pages) return 1;
  madvise(pages, bytes, MADV_HUGEPAGE);
  memory = memset(pages, 0x3f, bytes);
  printf("multiplies_per_cycle %g\n", per_cycle(multiply_adds));
  printf("ops_per_cycle %g\n", per_cycle(simple_ops));
  printf("loads_per_cycle %g\n", per_cycle(loads));
  printf("stores_per_cycle %g\n", per_cycle(stores));
  printf("division_cycles %g\n", 1 / per_cycle(divisions));
  printf("add_latency_cycles %g\n", 1 / per_cycle(add_chain));
  printf("multiply_latency_cycles %g\n", 1 / per_cycle(multiply_chain));
  printf("multiply_add_latency_cycles %g\n", 1 / per_cycle(multiply_add_chain));
  printf("division_latency_cycles %g\n", 1 / per_cycle(division_chain));
  printf("compare_latency_cycles %g\n", 1 / per_cycle(compare_chain));
  printf("simple_latency_cycles %g\n", 1 / per_cycle(simple_chain));
  printf("near_bytes_per_cycle %g\n", per_cycle(near_reads));
  printf("far_read_bytes_per_cycle %g\n", per_cycle(far_reads));
  printf("far_write_bytes_per_cycle %g\n", per_cycle(far_writes));
}
