# Short cuts over the CMake presets. Each target first installs any system packages that are missing.
#
#   make            the command, build/release/bin/subpix
#   make demo       simulates a glacier, measures it, and prints the error and the speed, and writes a report
#   make test       every test, with the Python package installed in build/venv, then the examples against a trial install
#   make sanitize   the tests under ASan and UBSan, built by Clang
#   make races      every job under ThreadSanitizer; TBB_SOURCE names a checkout of oneTBB
#   make fuzz       runs libFuzzer on each parser in FUZZ, for FUZZ_SECONDS each
#   make install    the command, headers and CMake package, under PREFIX
#
# `make demo` and `make test` compile CUDA code for one GPU architecture. The others compile it for all.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
ONE_GPU := OFF
FUZZ ?= $(notdir $(wildcard tests/fuzz/inputs/*))
FUZZ_SECONDS ?= 60

# The wheel's build then finds the command's objects in ccache.
export CXX
export CCACHE_NOHASHDIR := 1

SUBPIX := build/release/bin/subpix
DEMO := build/demo
TRIAL := build/trial
VENV := build/venv
PIP := $(VENV)/bin/pip install --quiet --disable-pip-version-check
PYTEST := $(VENV)/bin/pytest --quiet -p no:cacheprovider tests

.PHONY: command demo test sanitize races fuzz install clean
.NOTPARALLEL:

command:
	@scripts/setup
	cmake --preset release -DSUBPIX_ONE_GPU=$(ONE_GPU) $(CMAKE_FLAGS)
	cmake --build --preset release --parallel $(JOBS) --target subpix_cli

demo: ONE_GPU := ON
demo: command
	@mkdir -p $(DEMO)
	$(SUBPIX) simulate $(DEMO)/before.tif $(DEMO)/after.tif --truth $(DEMO)/truth.tif --size 4096 --flow 3 --overwrite
	$(SUBPIX) offsets $(DEMO)/before.tif $(DEMO)/after.tif -o $(DEMO)/field.tif --report $(DEMO)/report.html --overwrite
	$(SUBPIX) compare $(DEMO)/field.tif $(DEMO)/truth.tif
	@echo "Open the report in a browser: $(CURDIR)/$(DEMO)/report.html"

$(VENV)/bin/pytest: tests/requirements.txt
	@scripts/setup test
	python3 -m venv $(VENV)
	$(PIP) --requirement $<
	@touch $@

test: $(VENV)/bin/pytest
	@scripts/setup test
	cmake --preset release -DSUBPIX_ONE_GPU=ON -DSUBPIX_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release --parallel $(JOBS)
	ctest --preset release --parallel $(JOBS)
	CMAKE_ARGS="-DSUBPIX_ONE_GPU=ON $(CMAKE_FLAGS) -DSUBPIX_BENCHMARKS=OFF" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  $(PIP) --no-build-isolation --config-settings build-dir=build/wheel '.[dask,notebook]'
	SUBPIX="$(CURDIR)/$(SUBPIX)" $(PYTEST)
	rm -rf $(TRIAL)
	cmake --install build/release --prefix "$(CURDIR)/$(TRIAL)/install" >/dev/null
	$(TRIAL)/install/bin/subpix --version
	cmake -S examples -B $(TRIAL)/examples -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -DCMAKE_PREFIX_PATH="$(CURDIR)/$(TRIAL)/install"
	cmake --build $(TRIAL)/examples
	ctest --test-dir $(TRIAL)/examples --output-on-failure --no-tests=error

sanitize:
	@scripts/setup test sanitize
	cmake --preset sanitize $(CMAKE_FLAGS)
	cmake --build --preset sanitize --parallel $(JOBS)
	ctest --preset sanitize --parallel $(JOBS)

# The sanitizer cannot see the locks in a oneTBB that was built without it.
races:
	@scripts/setup test
	cmake -S "$(or $(TBB_SOURCE),$(error TBB_SOURCE must name a checkout of oneTBB))" -B build/tbb -G Ninja \
	  -DTBB_SANITIZE=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF -DTBB_ENABLE_IPO=OFF \
	  -DCMAKE_INSTALL_PREFIX="$(CURDIR)/build/tbb/install"
	cmake --build build/tbb --parallel $(JOBS) --target install
	cmake --preset races $(CMAKE_FLAGS)
	cmake --build build/races --parallel $(JOBS) --target subpix_cli
	tests/races/run build/races/bin/subpix

fuzz: command
	@scripts/setup fuzz
	cmake -S tests/fuzz/libfuzzer -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++
	cmake --build build/fuzz --parallel $(JOBS)
	for name in $(FUZZ); do tests/fuzz/run $$name build/fuzz/runs/$$name -max_total_time=$(FUZZ_SECONDS) || exit; done

install: command
	cmake --install build/release --prefix "$(PREFIX)"

clean:
	rm -rf build
