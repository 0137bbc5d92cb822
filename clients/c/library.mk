# Builds the library with cargo, unless LIBRARY names a folder that has it.

ifndef LIBRARY
LIBRARY := $(abspath $(or $(CARGO_TARGET_DIR),../../target))/release
library:
	cargo build --locked --release -p tangere-c
endif

LINK := -I../c -L$(LIBRARY) -ltangere_c -Wl,-rpath,$(LIBRARY)

.PHONY: library
