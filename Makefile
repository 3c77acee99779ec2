# Each target installs what it lacks. To build on an MLIR 22 of your own, add MLIR_PREFIX=/its/prefix once.

.PHONY: build setup demo test test-all lint bench

build: setup
	cargo build --release --locked

setup:
	@scripts/setup

demo: build
	@examples/demo/run

test: setup
	scripts/test

# Also the tests that need PyTorch, JAX, Numba or torch-mlir.
test-all: setup
	scripts/test --frameworks

lint: setup
	scripts/lint

# For example: make bench ARGS='--suite table random --publish'
bench: build
	scripts/bench run $(ARGS)
