# Given GCC 16 and CMake 4.4, `make demo` and `make test` each install what else they need.
# On a system without apt, install the tools yourself; CMake then fetches the libraries that it does not find.

BUILD_PACKAGES := ninja-build ccache git python3-dev python3-venv python3-pip zlib1g-dev libminizip-dev \
                  libfmt-dev libcli11-dev rapidjson-dev librapidcheck-dev libsqlite3-dev libtomlplusplus-dev libdtl-dev
TEST_PACKAGES := libgtest-dev libgmock-dev libeigen3-dev oclgrind pocl-opencl-icd chromium
# From version 22, clang-tidy leaves system headers alone, and takes a third of the time.
LINT_PACKAGES := clang-format-22 clang-tidy-22
# Left to itself, clang-tidy would read the C++ library of the system's own GCC.
TIDY_FLAGS = $(shell c++ -xc++ -E -v /dev/null 2>&1 | sed -n 's|^ \(/[^ ]*/c++[^ ]*\)$$|--extra-arg=-stdlib++-isystem\1|p')

VENV := build/venv
# The Python package is built for the Python that the tests use.
CONFIGURE = cmake -S . -G Ninja -DPython_EXECUTABLE="$$(command -v python3)"
# TileLang needs an older apache-tvm-ffi than TVM does.
TILELANG_VENV := build/tilelang-venv
TIRCHECK := build/dev/tircheck
SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cc' '*.h')
# Some of its proofs come near the time limit of a query, so no other test runs beside it.
ALONE := tests/python/test_tvm_match_buffer.py
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

install_packages = @if command -v apt-get >/dev/null && \
  [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(1) 2>/dev/null | grep -cx installed)" != $(words $(1)) ]; then \
  $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1) >/dev/null; fi

.PHONY: setup build demo develop test test-installation test-sanitizers test-tilelang fuzz-readers lint format bench bench-tilelang

setup:
	$(call install_packages,$(BUILD_PACKAGES))

build: setup
	$(CONFIGURE) -B build/release
	cmake --build build/release

demo: build
	@echo; echo '== TVM 0.27 miscompiles B[i] = A[(5 - i) % 4]'
	cd examples/miscompiled && ../../build/release/tircheck check before.py after.py --pass FlattenBuffer; test $$? = 1
	@echo; echo '== Its ThreadSync puts no barrier between two stores'
	cd examples/missing_barrier && ../../build/release/tircheck check before.py after.py --pass ThreadSync; test $$? = 1
	@echo; echo '== Lowering the views of a tiled matmul is right for every size'
	build/release/tircheck opt examples/tiled_matmul.py --pass LowerMatchBuffer > build/lowered_matmul.py 2>/dev/null
	build/release/tircheck check examples/tiled_matmul.py build/lowered_matmul.py

$(VENV)/installed: requirements-dev.txt | setup
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r requirements-dev.txt
	touch $@

develop: setup
	$(call install_packages,$(TEST_PACKAGES))
	$(CONFIGURE) -B build/dev -DTIRCHECK_DEVELOP=ON
	cmake --build build/dev

# With these, the test of `pip install` finds its objects in the compiler's cache.
test test-installation: export CCACHE_IGNOREOPTIONS := -Werror
test test-installation: export CCACHE_BASEDIR := $(CURDIR)
test: develop $(VENV)/installed
	seq 0 1 | RC_PARAMS="seed=1 max_success=500" GTEST_TOTAL_SHARDS=2 \
	  xargs -P 2 -I {} env GTEST_SHARD_INDEX={} build/dev/tests/tircheck_tests --gtest_brief=1
	TIRCHECK=$(abspath $(TIRCHECK)) $(VENV)/bin/pytest -q -n 2 --dist loadfile --ignore $(ALONE)
	TIRCHECK=$(abspath $(TIRCHECK)) $(VENV)/bin/pytest -q $(ALONE)

test-installation: develop $(VENV)/installed
	$(call install_packages,qemu-user)
	$(VENV)/bin/pytest -q -m slow tests/python/test_installation.py

test-sanitizers: test-under-asan test-under-tsan

SANITIZE_asan := address,undefined
SANITIZE_tsan := thread
# The C++ tests have one thread each. Those of Python are the ones that run the program and need no package.
SANITIZED_asan := tircheck_tests tircheck_mutants
TESTS_asan := cli corpus gpu_corpus limits remap releases reports tilelang
TESTS_tsan := cli limits reports

test-under-%: develop $(VENV)/installed
	$(CONFIGURE) -B build/$* -DTIRCHECK_DEVELOP=ON -DTIRCHECK_SANITIZE=$(SANITIZE_$*)
	cmake --build build/$* --target tircheck _native $(SANITIZED_$*)
	tests/tools/under_sanitizer.sh $* $(VENV) $(TESTS_$*:%=tests/python/test_%.py)

$(TILELANG_VENV)/installed: | setup
	python3 -m venv $(TILELANG_VENV)
	$(TILELANG_VENV)/bin/pip install --quiet tilelang==0.1.16 einops pytest
	touch $@

WITH_TILELANG = TIRCHECK=$(abspath $(TIRCHECK)) PYTHONPATH=$(abspath build/dev/python):$(abspath tests/corpus) \
                $(TILELANG_VENV)/bin/python

test-tilelang: develop $(TILELANG_VENV)/installed
	$(WITH_TILELANG) -m pytest -q tests/tilelang

bench-tilelang: develop $(TILELANG_VENV)/installed
	$(WITH_TILELANG) bench/tilelang_overhead.py
	$(if $(EXAMPLES),$(WITH_TILELANG) bench/tilelang_examples.py $(EXAMPLES) build/bench/tilelang)

# Clang is told where GCC's C++ library is, and to pass over a mistake in a template of RapidJSON's that nothing uses.
CLANG_FLAGS = --gcc-install-dir=$(dir $(shell c++ -print-libgcc-file-name)) -fdelayed-template-parsing -w
FUZZ_SECONDS := 3600

fuzz-readers: setup
	$(call install_packages,$(TEST_PACKAGES) clang-22 libclang-rt-22-dev)
	$(CONFIGURE) -B build/fuzz -DTIRCHECK_DEVELOP=ON -DTIRCHECK_SANITIZE=fuzzer-no-link,address,undefined \
	  -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS="$(CLANG_FLAGS)" \
	  -DCMAKE_BUILD_RPATH=$(dir $(shell c++ -print-file-name=libstdc++.so))
	cmake --build build/fuzz --target tircheck_reader_fuzzer
	tests/tools/fuzz_readers.sh build/fuzz/tests/tircheck_reader_fuzzer build/fuzz/runs $(FUZZ_SECONDS)

lint: develop $(VENV)/installed
	$(call install_packages,$(LINT_PACKAGES))
	@clang-format-22 --dry-run --Werror $(SOURCES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	@sed -n 's/^ *"file": "\(.*\)",$$/\1/p' build/dev/compile_commands.json | grep -v '/nanobind/\|/_deps/' | sort -u | \
	  xargs -P "$$(nproc)" -n 1 clang-tidy-22 -p build/dev $(TIDY_FLAGS) --quiet 2>&1 | \
	  { ! grep -v -e 'warnings\? generated' -e ') Processing file '; }

format: $(VENV)/installed
	$(call install_packages,$(LINT_PACKAGES))
	@clang-format-22 -i $(SOURCES)
	$(VENV)/bin/ruff format

bench: export PYTHONUNBUFFERED := 1
bench: develop $(VENV)/installed bench-tilelang
	$(VENV)/bin/python bench/backends.py $(TIRCHECK) build/bench
	$(VENV)/bin/python bench/databases.py $(TIRCHECK)
	$(VENV)/bin/python bench/language_model.py $(TIRCHECK)
	$(VENV)/bin/python bench/gate_overhead.py $(TIRCHECK) build/bench
	$(VENV)/bin/python bench/large_programs.py $(TIRCHECK)
	$(VENV)/bin/python bench/fuzzing.py $(TIRCHECK)
	$(VENV)/bin/python bench/planted.py $(TIRCHECK)
	$(VENV)/bin/python bench/local_pad.py $(TIRCHECK)
	$(VENV)/bin/python bench/speed.py $(TIRCHECK) build/bench
	$(VENV)/bin/python tests/corpus/record.py build/bench/corpus >/dev/null
	build/dev/tests/tircheck_mutants build/bench/corpus/pairs.jsonl --count 12000 --generated 8000 --seed 7
