# A thin front for CMake. OPTIONS goes to it, as in: make OPTIONS=-DLATHE_WERROR=ON
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CTEST = ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error

.PHONY: all windows demo tables install deb check test lint clean

all:
	@command -v cmake > /dev/null && command -v cc > /dev/null || scripts/install-packages cmake gcc libc6-dev
	@test -e /usr/include/z3.h || echo "$(OPTIONS)" | grep -q LATHE_SOLVER=OFF || scripts/install-packages libz3-dev
	cmake -S . -B build $(PACKAGE_OPTIONS) $(OPTIONS)
	cmake --build build --parallel $(JOBS)

# Builds lathe.exe, lathe-run.exe and the libraries for Windows, in build/windows.
windows:
	@scripts/install-packages cmake gcc libc6-dev gcc-mingw-w64-x86-64-posix
	cmake -S . -B build/generator -DLATHE_PROGRAMS=OFF -DCMAKE_BUILD_TYPE=None
	cmake --build build/generator --parallel $(JOBS) --target lathe-gen
	cmake -S . -B build/windows --toolchain cmake/mingw.cmake "-DLATHE_GENERATOR=$(CURDIR)/build/generator/bin/lathe-gen" $(OPTIONS)
	cmake --build build/windows --parallel $(JOBS)

demo: all
	build/bin/lathe -filetype=obj -relocation-model=pic examples/squares.ll -o build/squares.o
	cc build/squares.o -o build/squares
	build/squares

# Prints the expanded rows and rules of TARGET: x86_64, aarch64, hexagon, riscv64, legalize, combine or optimize.
tables:
	@test -e build/CMakeCache.txt || $(MAKE) all >&2
	@cmake --build build --parallel $(JOBS) --target lathe-gen >&2
	@test -f "build/tables/$(TARGET)" || { echo "make tables needs TARGET= one of:" $$(ls build/tables) >&2; exit 1; }
	@xargs build/bin/lathe-gen --list < "build/tables/$(TARGET)"

install: all
	cmake --install build --prefix $(PREFIX)

deb: PACKAGE_OPTIONS = -DLATHE_PROFILE_GUIDED=ON
deb: all
	cpack --config build/CPackConfig.cmake -B build

# The quick tests. `make test` installs what they need.
check:
	$(MAKE) all OPTIONS="-DLATHE_TESTS=ON $(OPTIONS)"
	$(CTEST) --label-regex quick

test:
	xargs scripts/install-packages < tests/packages.txt
	command -v cargo > /dev/null || scripts/install-packages cargo-web
	$(MAKE) all OPTIONS="-DLATHE_TESTS=ON $(OPTIONS)"
	$(CTEST)

lint:
	scripts/lint build

clean:
	rm -rf build
