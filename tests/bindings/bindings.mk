# What Python, the JVM and Node must have in common. See README.md here.

.PHONY: test-bindings

test-bindings: python-package jar js-user ## Compare the three bindings on random calls, and soak each
	rm -rf $(JVM)/drivers
	$(JAVAC) -Xlint:all,-restricted -Werror -cp $(JAR) -d $(JVM)/drivers tests/bindings/*.java
	cp tests/bindings/*.js $(JS_USER)
	EFFORT=$(EFFORT) JAVA='$(JAVA) -cp $(JVM)/drivers:$(JAR)' NODE=$(NODE26)/node JS_USER=$(JS_USER) \
	  $(TORCH_PYTHON) -m pytest -q --tb=short tests/bindings
