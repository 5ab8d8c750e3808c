.PHONY: pins

pins: need-compiler need-python ## Pin the hash of each example in gen/operations/ that has none yet
	cmake -S . -B $(RELEASE) --log-level=WARNING
	cmake --build $(RELEASE) --parallel $(JOBS) --target samebits_static
	$(CC) -O1 -ffp-contract=off -Iinclude -Iruntime -Itests tests/pins/hash.c \
	  tests/support/pinned_call.c $(RELEASE)/libsamebits.a -pthread -lm -o $(RELEASE)/hash-pins
	$(DEV)/python -m gen.pins $(RELEASE)/hash-pins
